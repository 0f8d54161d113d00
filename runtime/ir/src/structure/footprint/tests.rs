use super::{DISTANCES_TRIED, Footprint, Object, Pointees};
use fastrand::Rng;

fn access(offset: i32, stride: i32, size: u8, trips: Option<u32>) -> Footprint {
    Footprint {
        pointees: Pointees {
            objects: Default::default(),
            has_unknown: true,
            has_escaped: true,
            sources: !0,
            aliases: !0,
            restrictions: Default::default(),
            restrictions_in_loop: None,
        },
        name: None,
        base: 0,
        offset,
        size,
        stride: Some(stride),
        trips,
        cannot_fault: false,
        is_store: false,
        never_faults: false,
        writes_back: false,
        safe_distance: 0,
    }
}

/// The least distance at which the two share a byte, by listing the bytes.
fn enumerate(earlier: &Footprint, later: &Footprint, least: u32, trips: u32) -> Option<u32> {
    let bytes = |access: &Footprint, iteration: u32| {
        let moved = access.stride.unwrap().wrapping_mul(iteration as i32);
        let start = access.offset.wrapping_add(moved);
        (0..access.size).map(move |byte| start.wrapping_add(byte.into()))
    };
    (least..trips).find(|distance| {
        (0..trips - distance)
            .any(|k| bytes(earlier, k).any(|byte| bytes(later, k + distance).any(|b| b == byte)))
    })
}

/// Small, or next to a number whose multiples soon wrap round to small ones.
fn number(rng: &mut Rng, spread: i32) -> i32 {
    let large = [i32::MIN, 1 << 30, -(1 << 30), 0x5555_5555, 0x3333_3333];
    let around = if rng.u8(..4) == 0 {
        large[rng.usize(..5)]
    } else {
        0
    };
    around.wrapping_add(rng.i32(-spread..=spread) << rng.u8(..3))
}

#[test]
fn distances_agree_with_enumeration() {
    let mut rng = Rng::with_seed(1);
    let (mut met, mut apart) = (0, 0);
    for _ in 0..20_000 {
        let (trips, least, shared) = (rng.u32(1..24), rng.u32(..3), number(&mut rng, 4));
        let [mut earlier, mut later] = [(); 2].map(|()| {
            let stride = if rng.bool() {
                shared
            } else {
                number(&mut rng, 4)
            };
            access(number(&mut rng, 20), stride, 1 << rng.u8(..4), Some(trips))
        });
        let truth = enumerate(&earlier, &later, least, trips);
        let answer = earlier.overlap(&later, least);
        let context = format!("{earlier:?} {later:?} from {least}");
        let limit = least + DISTANCES_TRIED;
        if earlier.stride != later.stride && answer == Some(limit) {
            assert!(truth.is_none_or(|truth| truth >= limit), "{context}");
        } else {
            assert_eq!(answer, truth, "{context}");
        }
        (earlier.trips, later.trips) = (None, None);
        if truth.is_some() {
            let unbounded = earlier.overlap(&later, least);
            assert!(unbounded.is_some() && unbounded <= truth, "{context}");
        }
        *(if truth.is_some() {
            &mut met
        } else {
            &mut apart
        }) += 1;
    }
    assert!(met > 2000 && apart > 2000, "{met} {apart}");
}

#[test]
fn each_dependence_test_finds_its_kind_of_independence() {
    let overlap = |own: (i32, i32), other: (i32, i32), trips| {
        access(own.0, own.1, 4, trips).overlap(&access(other.0, other.1, 4, trips), 0)
    };
    assert_eq!(overlap((0, 8), (12, 8), None), None);
    assert_eq!(overlap((32, 4), (0, 4), None), Some(8));
    assert_eq!(overlap((0, 8), (4, 16), None), None);
    // A divisor of 12 survives only where nothing wraps.
    assert_eq!(overlap((0, 24), (4, 12), Some(1000)), None);
    assert!(overlap((0, 24), (4, 12), None).is_some());
    // From the two ends of an array to its middle.
    assert_eq!(overlap((0, 4), (396, -4), Some(50)), None);
    assert_eq!(overlap((0, 4), (396, -4), Some(51)), Some(1));
}

#[test]
fn a_moving_base_is_compared_within_an_iteration_only() {
    let [low, high] = [0, 4].map(|offset| Footprint {
        stride: None,
        ..access(offset, 0, 4, None)
    });
    assert_eq!(low.overlap(&high, 0), Some(1));
    assert_eq!(low.overlap(&high, 2), Some(2));
    assert_eq!(low.overlap(&low, 0), Some(0));
}

#[test]
fn advice_names_only_the_arrays_that_restrict_would_separate() {
    let named = |object, base, name: &str| Footprint {
        pointees: Pointees {
            objects: [object][..].into(),
            has_unknown: false,
            has_escaped: false,
            sources: !0,
            aliases: !0,
            restrictions: Default::default(),
            restrictions_in_loop: None,
        },
        base,
        name: Some(name.into()),
        ..access(0, 4, 4, None)
    };
    let x = named(Object::Argument(0), 0, "x");
    let y = named(Object::Argument(1), 1, "y");
    assert_eq!(x.confusable(&y), Some(("x", "y")));
    assert_eq!(x.overlap(&y, 1), Some(1));
    assert_eq!(x.confusable(&named(Object::Argument(0), 2, "x")), None);
    let y = named(Object::Restrict(crate::Value::from_u32(1)), 1, "y");
    assert_eq!((x.confusable(&y), x.overlap(&y, 0)), (None, None));
}
