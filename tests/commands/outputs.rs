//! No output replaces an input, a source file or another output.

use crate::Folder;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

impl Folder {
    fn contents(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let paths = fs::read_dir(&self.0).unwrap().map(|it| it.unwrap().path());
        paths.map(|it| (it.clone(), fs::read(it).ok())).collect()
    }

    /// Each line is refused for this cause, and no file changes.
    #[track_caller]
    fn refuses(&self, cause: &str, lines: &[&str]) {
        let before = self.contents();
        for line in lines {
            let (_, error) = self.expect(2, line);
            assert!(error.contains(cause), "{line}: {error}");
            assert!(self.contents() == before, "{line}");
        }
    }
}

#[test]
fn no_output_replaces_an_input() {
    let folder = Folder::new();
    folder.put("base.isa", "name: base\nextends: black-arrow-0.5\n");
    folder.put("isa.yaml", "name: mine\nextends: base.isa\n");
    folder.expect(0, "new --from tiny --isa isa.yaml -o mine.yaml");
    folder.expect(
        0,
        "run sum.kc -O0 --solver fast -o sum.s --profile counts -- @a.txt 3 0",
    );
    fs::hard_link(folder.path("a.txt"), folder.path("hard")).unwrap();
    folder.refuses(
        "is also an input",
        &[
            "compile sum.kc -o ./sum.kc",
            "compile sum.s -o sum.s",
            "compile sum.kc --target mine.yaml -o mine.yaml",
            "compile sum.kc --target mine.yaml --report base.isa",
            "compile sum.s --from mine.yaml -o base.isa",
            "run sum.kc --use-profile counts --profile counts -- @a.txt 3 0",
            "run sum.kc --report hard -- @a.txt 3 0",
            "view sum.kc -o a.txt -- @a.txt 3 0",
            "analyze sum.kc --target mine.yaml --report base.isa",
            "gen mine.yaml --emit tile -o isa.yaml",
            "probe --target mine.yaml -o mine.yaml",
            "new --isa isa.yaml -o isa.yaml --force",
            "new --isa isa.yaml -o base.isa --force",
            "new --from mine.yaml -o isa.yaml --force",
            "new --from mine.yaml -o mine.yaml --force",
        ],
    );
}

#[test]
fn no_output_replaces_an_included_file() {
    if !crate::common::available("clang", &["--version"]) {
        return;
    }
    let folder = Folder::new();
    fs::create_dir(folder.path("a $#b")).unwrap();
    folder.put("k.h", "#include \"a $#b/list.h\"\n");
    folder.put("a $#b/list.h", "#include \"../a.txt\"\n");
    folder.put(
        "main.c",
        "int k[] = {\n#include \"k.h\"\n};\nint main(void) { return k[1]; }",
    );
    folder.refuses(
        "is also an input",
        &[
            "compile main.c -o k.h",
            "compile main.c -o a.txt",
            "view main.c -o a.txt",
            "analyze main.c -O0 --report a.txt",
        ],
    );
}

#[test]
fn an_output_replaces_a_source_file_only_of_its_own_kind() {
    let folder = Folder::new();
    for name in ["b.C", "b.hpp", "b.s", "b.mir", "b.yml"] {
        folder.put(name, "mine");
    }
    folder.put("isa.yaml", "name: mine\nextends: black-arrow-0.5\n");
    folder.expect(0, "new -o tile.yaml");
    folder.refuses(
        "would replace a source file",
        &[
            "compile sum.kc -o forever.kc",
            "compile sum.kc -o b.C",
            "compile sum.kc -o b.mir",
            "compile sum.kc --report b.s",
            "view sum.kc -o b.yml",
            "gen tiny --emit svg -o b.yml",
            "gen tiny --emit tile -o isa.yaml",
            "gen tiny --emit specsgen -o tile.yaml",
            "schema tile -o b.hpp",
            "new --force -o forever.kc",
        ],
    );
    folder.expect(0, "compile sum.kc --solver fast -o b.s --report new.kc");
    folder.expect(0, "compile sum.kc --solver fast --emit mir -o b.mir");
    folder.expect(0, "gen tiny --emit tile -o b.yml");
    folder.expect(0, "gen tiny --emit tile -o tile.yaml");
    assert!(
        ["b.s", "b.mir", "b.yml"]
            .iter()
            .all(|it| folder.read(it) != "mine")
    );
}

#[cfg(unix)]
#[test]
fn symbolic_links_and_redirections_are_seen_through() {
    let folder = Folder::new();
    for (link, file) in [("source", "forever.kc"), ("here", "."), ("ahead", "new")] {
        std::os::unix::fs::symlink(file, folder.path(link)).unwrap();
    }
    folder.refuses("an input", &["run sum.kc -o here/a.txt -- @a.txt 3 0"]);
    folder.refuses("a source file", &["compile sum.kc -o source"]);
    folder.refuses(
        "another output",
        &[
            "compile sum.kc -o new --report here/new",
            "compile sum.kc -o new --report ahead",
        ],
    );
    let mut command = folder.command("compile sum.kc --report code");
    command.stdout(File::create(folder.path("code")).unwrap());
    assert_eq!(command.output().unwrap().status.code(), Some(2));
    let mut command = folder.command("run sum.kc --report forever -- @a.txt 3 0");
    folder.put("forever", "input");
    command.stdin(File::open(folder.path("forever")).unwrap());
    assert_eq!(command.output().unwrap().status.code(), Some(2));
}
