//! What surrounds C++: linking with C, entry points, names and refusals.

use super::projects;

#[test]
fn c_and_cpp_files_link() {
    let shared = "template <class T> int count() { static int n; return ++n; }
        struct Shape { virtual int sides() const; };
        inline int seeded = count<char>();";
    let main = r#"#include <cstdio>
        #include "shared.h"
        extern "C" int in_c(int), in_cpp(int);
        int main() { Shape *volatile s = new Shape; std::printf("%d %d %d\n", in_c(1), s->sides(), count<char>()); }"#;
    let other = r#"#include "shared.h"
        int Shape::sides() const { return 4 + seeded; }
        extern "C" int in_cpp(int x) { return x + count<char>(); }"#;
    let files = [
        ("shared.h", shared),
        ("main.cpp", main),
        (
            "tile.cpp",
            "#include <tile.h>\nint main() { tile_printLn_s32(tile_iadds_s16(30000, 30000)); }",
        ),
        ("other.CC", other),
        (
            "c.c",
            "int in_cpp(int); int in_c(int x) { return 10 * in_cpp(x); }",
        ),
        (
            "mangled.cxx",
            "int in_c(int);\nint main() { return in_c(1); }",
        ),
    ];
    for project in projects(&files) {
        project.prints("tile.cpp", "32767\n");
        project.prints("c.c main.cpp other.CC", "30 5 3\n");
        project.refuses(
            "mangled.cxx c.c other.CC",
            &[
                "`in_c(int)` is not defined",
                "mangled.cxx:2",
                "extern \"C\"",
            ],
        );
    }
}

#[test]
fn a_program_may_replace_new_and_delete() {
    let replaced = r#"#include <cstdio>
        #include <new>
        void *operator new(std::size_t size) { alignas(16) static char room[64]; std::printf("new %u ", size); return room; }
        void operator delete(void *) noexcept { std::printf("delete "); }
        int main() { short *volatile p = new (std::nothrow) short[5]; delete[] p; p = new short; delete p; }"#;
    let exhausted = r#"#include <cstdio>
        #include <new>
        char *volatile spare, *volatile more;
        int main() {
          while (char *block = new (std::nothrow) char[50000]) spare = block;
          std::set_new_handler([] { std::printf("freed "); delete[] spare; std::set_new_handler(nullptr); });
          more = new char[50000];
          std::printf("%d", more == spare);
          if (LAST) more = new char[50000];
        }"#;
    for project in projects(&[("a.cpp", replaced), ("b.cpp", exhausted)]) {
        project.prints("a.cpp", "new 10 delete new 2 delete ");
        project.prints("b.cpp -DLAST=0", "freed 1");
        project.refuses("b.cpp -DLAST=1", &["abort"]);
    }
}

#[test]
fn functions_go_by_their_names_in_the_source() {
    let program = r#"extern "C" void printLn(int);
        namespace dsp {
        template <int n> struct Filter {
          __attribute__((noinline)) int sum(int k) { int s = 0; for (int i = 0; i < k; i++) s += taps[i]; return s; }
          int taps[n];
        };
        Filter<8> filter{{1, 2, 3}};
        inline void run(int k) { printLn(filter.sum(k)); }
        }
        void twice(int x) { printLn(2 * x); }
        void twice(int x, int y) { printLn(2 * x * y); }
        namespace { void last(int x) {
          [=] { printLn(-x); }();
        } }
        struct Later { Later() {} ~Later() {} } later;"#;
    for project in projects(&[("a.cpp", program)]) {
        project.prints("a.cpp -- 4", "-4\n");
        project.prints("a.cpp --entry dsp::run -- 3", "6\n");
        project.prints("a.cpp --entry twice(int) -- 3", "6\n");
        project.refuses(
            "a.cpp --entry twice",
            &["`twice(int)` or `twice(int, int)`"],
        );
        project.refuses("a.cpp --entry dsp::rnu", &["did you mean `dsp::run`"]);
        let said = project.explains("a.cpp --entry dsp::run -- 3");
        assert!(said.contains("`dsp::Filter<8>::sum`"), "{said}");
    }
}

#[test]
fn what_a_tile_lacks_is_named() {
    let cases = [
        (
            "int main() {\n  throw 1;\n}",
            ["a.cpp:2", "has no exceptions"],
        ),
        (
            "int main() {\n  typeid(int);\n}",
            ["a.cpp:2", "no run-time type information"],
        ),
        (
            "struct A { virtual ~A(); }; struct B : A {};\nbool f(A *a) { return dynamic_cast<B *>(a); }",
            ["a.cpp:2", "no run-time type information"],
        ),
        ("\n#include <vector>", ["a.cpp:2", "has no <vector>"]),
        (
            "struct A { virtual void f(); };\nA *volatile a; int main() { a = new A; }",
            ["vtable", "define every virtual function"],
        ),
        (
            "struct A { A() { self->f(); } virtual void f() = 0; A *volatile self = this; };
            struct B : A { void f() {} }; int main() { B b; }",
            ["a.cpp:1", "pointer"],
        ),
    ];
    for project in projects(&[]) {
        for (program, words) in cases {
            project.write("a.cpp", program);
            project.refuses("a.cpp", &words);
        }
    }
}
