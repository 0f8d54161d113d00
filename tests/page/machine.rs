//! State, destinations, busy units and stalls.

use crate::fixture::{Fixture, all_panels, find, number};

/// Twice round a loop whose loads meet in a bank, and then a division and a call.
const LISTING: &str = "1 1
8 BR MEM ALU SHIFT MEM ALU MEM SHIFT
0
.data 0 0500000007000000
* 2 const s32 1 i 0
  5 set_lc u32 1 i 2 > lc 0
* 1 wreg 0 b 2
  2 set_acc s64 1 i -100 > acc 1
* 1 ldpi s32 2 r 0 i 4 > r 0
  4 ld s32 2 i 0 i 0
*
* 2 mac s32 3 b 1 b 4 acc 1 > acc 1
  0 endloop none 2 i 2 lc 0 > lc 0
* 2 divmod s32 2 i 17 i 5 > r 1
* 0 call none 1 i 9 > lr 0
* 0 jr none 1 i 10
*
* 0 back none 1 lr 0
";

fn with_showcase() -> Option<Fixture> {
    let fixture = Fixture::new()?;
    fixture.write("showcase.yaml", include_str!("../support/showcase.yaml"));
    fixture.write(
        "showcase-isa.yaml",
        include_str!("../support/showcase-isa.yaml"),
    );
    Some(fixture)
}

#[test]
fn state_and_destinations_are_followed_through_stalls() {
    let Some(mut fixture) = with_showcase() else {
        return;
    };
    fixture.write("loop.s", LISTING);
    let page = fixture.view(0, "loop.s --target showcase.yaml");
    assert_eq!(number(&page.text("#figures li")), 20);
    assert_eq!(page.texts(".busy"), ["busy", "busy"]);
    let stalls = page.texts(".row.stall");
    assert_eq!(
        stalls[..2],
        [
            "stalls 2 cycles in bank conflicts",
            "stalls 2 cycles after the taken branch"
        ]
    );
    find(page, "ldpi");
    let inspector = page.text("#inspector");
    for route in ["r0 after 1 cycle", "ldpi @2 → r1_0", "e1 → mac @4"] {
        assert!(inspector.contains(route), "{route}: {inspector}");
    }
    find(page, "mac");
    assert!(page.text("#inspector").contains("mac @4 → acc2_1"));
    (0..3).for_each(|_| page.click("#forward"));
    assert!(page.text("#issuing").contains("0, 4 ⇒ e1 = 5, r1_0 = 4"));
    page.click("#forward");
    assert_eq!(
        page.text("#now h3"),
        "Cycle 3 stalls for the bank conflict in bundle 2"
    );
    page.click("#to-end");
    assert_eq!(page.text("[data-register=acc2_1]"), "acc1-40");
    let panels = all_panels(page);
    assert!(
        panels.contains("still busy") && !panels.contains("NaN"),
        "{panels}"
    );
}

#[test]
fn a_compiled_programs_stalls_are_among_its_causes() {
    let Some(mut fixture) = with_showcase() else {
        return;
    };
    fixture.write(
        "calls.kc",
        "int down(int n) { if (n < 2) return n; return down(n - 1) + down(n - 2); }
         int main() { return down(7); }",
    );
    let page = fixture.view(0, "calls.kc --target showcase.yaml");
    let cycles = number(&page.text("#figures li"));
    assert!(all_panels(page).contains("branch stalls"));
    page.click("#tab-Time");
    assert_eq!(number(&page.texts("#tree .cycles")[0]), cycles);
}
