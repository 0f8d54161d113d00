//! What the source expects of a branch decides its weight, and a load that passes its guard adds no fault.

use super::projects;

#[test]
fn expectations_reach_the_edges() {
    let source = "#include <stdio.h>
    int f(int a, int b) {
        if (__builtin_expect(a > b, 0)) printLn(a);
        switch (__builtin_expect(b, 40)) {
        case 10: printLn(1); break;
        case 20: putchar(2); break;
        case 30: print(3); break;
        case 40: putchar(52); putchar(10); break;
        case 50: print(a); print(b);
        }
        return 0;
    }";
    for project in projects(&[("f.c", source)]) {
        let ir = project.ir("f.c");
        let branches = Vec::from_iter(ir.lines().filter(|it| it.contains("branch ")));
        assert!(branches[0].contains("chance 0.000"), "{ir}");
        let usual = ir.lines().find(|it| it.contains("= eq ")).unwrap();
        assert!(
            usual.ends_with(", 40") && branches[1].contains("chance 0.99"),
            "{ir}"
        );
    }
}

/// Each scan ends at the last byte of memory, or meets a pointer that must not be followed.
#[test]
fn early_loads_do_not_fault() {
    let source = r#"#include <stdio.h>
    struct node { int kind; struct node *next; } nodes[3];
    __attribute__((noinline)) int length(const char *p) { int n = 0; while (p[n] > 'a') n++; return n; }
    __attribute__((noinline)) int follow(struct node *at) {
        int sum = 0;
        while (at->kind) {
            if (at->kind == 2) putchar(0 * sum + 'x');
            sum += at->kind, at = at->next;
        }
        return sum;
    }
    __attribute__((noinline)) int count(int **list, const int *valid, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++)
            if (valid[i] == 3 && *list[i] > 5) sum += 100 / *list[i];
        return sum;
    }
    volatile unsigned top = 1 << 20, wild = 0x7ffffff1;
    int main(void) {
        char *end = (char *)top;
        end[-3] = end[-2] = 'z', end[-1] = 0;
        nodes[0] = (struct node){1, &nodes[1]}, nodes[1] = (struct node){2, &nodes[2]};
        nodes[2] = (struct node){0, (struct node *)wild};
        int ten = 10, *list[] = {&ten, (int *)wild, &ten}, valid[] = {3, wild, 3};
        printLn(length(end - 3) + follow(nodes) + count(list, valid, top / 300000));
        return 0;
    }"#;
    for project in projects(&[("f.c", source)]) {
        for tile in ["black-arrow", "dsp"] {
            project.prints(&format!("f.c --solver fast --target {tile}"), "x25\n");
        }
    }
}
