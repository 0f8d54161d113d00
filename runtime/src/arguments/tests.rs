use super::*;

/// The array that a file gives, as text, or else `! ` and the cause of refusal.
fn read(name: &str, contents: impl AsRef<[u8]>, element: &str) -> String {
    match load(name, contents.as_ref(), element) {
        Ok(array) => Vec::from_iter(array.numbers().map(|it| it.to_string())).join(" "),
        Err(error) => format!("! {}", error.message()),
    }
}

fn load(name: &str, contents: &[u8], element: &str) -> Result<Array> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    file::read(&folder.path().join(name), &element.parse().unwrap())
}

fn assert_refused(found: &str, cause: &str) {
    assert!(
        found.starts_with("! ") && found.contains(cause),
        "{cause}: {found}"
    );
}

#[test]
fn text_is_read_as_people_save_it() {
    for text in [
        "1 -2\r\n\n30 4",
        "1,-2,30,4,",
        "1, -2, 30, 4 # four",
        "\"1\";\"-2\";+30;4",
        "1\t-2\n30\t4",
        "\u{feff}left,right\n1,-2\n30,4\n,\n",
        "A title\n\n\"Channel 1\",\"Channel 2\"\n1,-2\n30,4",
        "sep=;\na;b\n1;-2\n30;4",
        "0x1 -0X2 0x1E 4",
        "1.0 -2.000e+00 3e1 4.",
        "# made by a script\n#2 rows\n1 \u{2212}2\n30 4",
    ] {
        assert_eq!(read("a.csv", text, "s16"), "1 -2 30 4", "{text}");
    }
    assert_eq!(read("a", "0.1 -inf nan 1e-3", "f32"), "0.1 -inf nan 0.001");
    assert_eq!(
        read("a", "0.1 9007199254740993", "{f64,s64}"),
        "0.1 9007199254740993"
    );
    assert_eq!(read("a", "2 256 0 0.5 TRUE", "bool"), "1 1 0 1 1");
    assert_eq!(read("a", "255 -128", "s8"), "-1 -128");
    assert_eq!(read("a", "0.1", "f16"), "0.099975586");
}

#[test]
fn doubtful_text_is_refused_with_its_cause() {
    for (text, element, cause) in [
        ("10,#N/A,30\n40,50,60", "s32", "`#N/A` is not a number"),
        ("1\n#DIV/0!\n3", "s32", "`#DIV/0!` is not a number"),
        ("NA\n2\n3", "s32", "`NA` is not a number"),
        ("10,,30,40", "s32", "cell 2 of this row is empty"),
        ("1,2,3\n4,5,\n7,8,9", "s32", "cell 3 of this row is empty"),
        ("a,b\n1,2\n3", "s32", "names 2 columns"),
        (",a\n0,7\n1,8", "s32", "only number the rows"),
        ("1\u{a0}200\n2", "s32", "no-break space"),
        ("0,5\n-0,25\n0,125", "f32", "this comma"),
        ("0,5", "s32", "this comma"),
        ("1,0\n2,0", "s32", "this comma"),
        ("0,5;1,5", "f32", "this comma"),
        ("1,000", "s32", "this comma"),
        ("\"1,200\"", "s32", "this comma"),
        ("1.000\n5", "s32", "this point"),
        ("", "s32", "is empty"),
        ("only a title\n", "s32", "is empty"),
        ("1.5", "s32", "not a whole number"),
        ("256", "s8", "does not fit an integer of 8 bits"),
        ("-129", "u8", "does not fit"),
        ("1e39", "f32", "does not fit a `float`"),
        ("70000", "f16", "does not fit"),
        ("1 2 3", "{f32[2]}", "whole structs"),
        ("1", "opaque", "cannot describe"),
    ] {
        assert_refused(&read("a.csv", text, element), cause);
    }
}

fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{{header}}}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

#[test]
fn numpy_arrays_come_in_the_order_of_c() {
    let header = "'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), ";
    let file = npy(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0]);
    assert_eq!(read("a.NPY", &file, "f64"), "1.0 2.0 3.0 4.0 5.0 256.0");
    assert_refused(&read("a.npy", &file, "u8"), "at index 5");
    assert_refused(
        &read("a.npy", &file[..file.len() - 1], "s32"),
        "11 bytes follow",
    );
    let text = npy(
        "'descr': '<U1', 'fortran_order': False, 'shape': (1,), ",
        b"a\0\0\0",
    );
    assert_refused(&read("a.npy", text, "s32"), "its type is");
    assert_refused(&read("a.npy", "1 2 3", "s32"), "does not start as");
}

fn wav(samples: &[i16]) -> Vec<u8> {
    let spec = hound::WavSpec {
        channels: 2,
        sample_rate: 8000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut file = std::io::Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec).unwrap();
    samples
        .iter()
        .for_each(|&it| writer.write_sample(it).unwrap());
    writer.finalize().unwrap();
    file.into_inner()
}

#[test]
fn sound_and_raw_bytes_keep_their_values() {
    let file = wav(&[1, -2, 3, 4]);
    assert_eq!(read("a.wav", &file, "s32"), "1 -2 3 4");
    assert_refused(&read("a.wav", &file, "s8"), "16-bit samples");
    assert_refused(
        &read("a.wav", &file[..file.len() - 2], "s16"),
        "as a WAV file",
    );
    assert_eq!(read("a.bin", [1, 0, 254, 255], "s16"), "1 -2");
    assert_eq!(read("a.raw", [0, 2], "bool"), "0 1");
    assert_refused(&read("a.bin", [1, 0, 2], "s16"), "whole elements");
}

#[test]
fn a_saved_array_reads_back_the_same() {
    let sound = load("a.wav", &wav(&[1, -200, 300, 4]), "{s16[2]}").unwrap();
    let floats = load("a.txt", b"0.1 -0.0 nan 1e-40 1 2", "f32").unwrap();
    let mixed = load("a.txt", b"1 0.1 2 1e300", "{u8,pad[3],f64}").unwrap();
    for (array, names) in [
        (sound, "b.csv b.tsv b.bin b.npy b.wav"),
        (floats, "b.txt b.bin b.npy"),
        (mixed, "b.csv b.bin"),
    ] {
        for name in names.split(' ') {
            let saved = array.to_file(name).unwrap();
            let again = load(name, &saved, &array.element.to_string()).unwrap();
            assert_eq!(again.bytes, array.bytes, "{name} of {}", array.element);
        }
    }
}

#[test]
fn an_argument_must_suit_its_parameter() {
    let bind = |text: &str, parameter: &str| match Bound::new(
        &[text.parse().unwrap()],
        &[parameter.parse().unwrap()],
    ) {
        Ok(bound) => format!("{:?}", bound.inputs[0]),
        Err(error) => format!("! {}", error.message()),
    };
    for (text, parameter, word) in [
        ("200", "s8", -56i32 as u32),
        ("-1", "u16", 0xffff),
        ("256", "bool", 1),
        ("0x10", "u32", 16),
        ("1e3", "s32", 1000),
        ("0.1", "f32", 0.1f32.to_bits()),
        ("-0", "f32", 1 << 31),
        ("null", "ptr", 0),
    ] {
        assert_eq!(bind(text, parameter), format!("Scalar({word})"), "{text}");
    }
    for (text, parameter, cause) in [
        ("256", "u8", "does not fit"),
        ("4294967296", "i32", "does not fit"),
        ("18446744073709551616", "u64", "does not fit"),
        ("1.5", "s32", "not a whole number"),
        ("4", "ptr", "is a number, but its parameter is a pointer"),
        ("zeros:4", "s32", "is an array, but"),
        ("zeros:9999999999999", "ptr", "larger than"),
    ] {
        assert_refused(&bind(text, parameter), cause);
    }
}
