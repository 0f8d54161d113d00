//! The functions of `<tile.h>`.

use super::projects;

/// Each case is a loop that loads a vector and stores one, and so can start an iteration every two cycles.
const THROUGH_HELPERS: &str = "#include <tile.h>
    #define JOIN(a, b) a##b
    #define NAMED(a, b) JOIN(a, b)
    typedef NAMED(tile_, T) vector;
    typedef struct { vector total, last; int count; } state;
    static vector twice(vector x) { return NAMED(tile_OP_, T)(x, x); }
    static state step(state s, vector x) {
      state next = {NAMED(tile_OP_, T)(s.total, x), twice(x), s.count + 1};
      return next;
    }
    vector from[32], to[32];
    __attribute__((noinline)) int run(vector *restrict a, vector *restrict b, int n) {
      state s = {a[0], a[0], 0};
      for (int i = 0; i < n; i++) s = step(s, a[i]), b[i] = s.last;
      b[0] = s.total;
      return s.count;
    }
    volatile int n = 32;
    int main(void) {
      for (int i = 0; i < 32; i++) from[i] += (char)i;
      return run(from, to, n) + to[0][1] + to[31][0];
    }";

const ISA: &str = "name: more
extends: black-arrow-0.5
state:
  acc: {type: s64, units: [ALU]}
  flag: {type: bool, units: [ALU], shared: true}
  lc: {type: u32, units: [ALU], shared: true}
operations:
  fadd: {units: [ALU], types: [2f32, 4f32], operands: [a, b], meaning: a + b}
  wide: {units: [ALU], types: [2s64], operands: [a, b], meaning: a + b}
  mac: {units: [ALU], types: [1s32], operands: [a, b], meaning: acc = acc + s64(a) * s64(b)}
  addc: {units: [ALU], types: [1u32], operands: [a, b], results: [sum], meaning: 'sum = a + b + flag; flag = a + b < a'}
  ldpi: {units: [MEM], types: [4s16], operands: [address base, address step], meaning: 'load(base); base = base + step'}
  endloop: {units: [BR], types: [none], operands: [label start], meaning: 'branch(lc != 1, start); lc = lc - 1'}
  pmadd:
    units: [ALU]
    types: [4s32]
    operands: [8s16 a, 8s16 b, c]
    meaning: s32(a[2 * lane]) * s32(b[2 * lane]) + s32(a[2 * lane + 1]) * s32(b[2 * lane + 1]) + c
";

fn tile(keys: &str) -> String {
    let stock = include_str!("../../../specs/tiles/black-arrow.yaml");
    stock.replace("isa: black-arrow-0.5", &format!("isa: isa.yaml\n{keys}"))
}

#[test]
fn vectors_stay_in_registers_through_helpers_and_structs() {
    let cases = [
        ("iadds", "4s16"),
        ("iadd", "2s32"),
        ("iadd", "8s16"),
        ("fadd", "4f32"),
        ("fadd", "2f32"),
        ("wide", "2s64"),
    ];
    for project in projects(&[("isa.yaml", ISA), ("tile.yaml", &tile(""))]) {
        for (op, data_type) in cases {
            project.write("a.c", THROUGH_HELPERS.replace("OP", op));
            let said = project.explains(&format!("a.c -t tile.yaml -D T={data_type}"));
            assert!(
                said.contains("in `run`, pipelined: II 2"),
                "{} {data_type}: {said}",
                project.clang
            );
        }
    }
}

#[test]
fn richer_operations_work_on_wide_and_narrow_tiles() {
    let program = r#"#include <stdio.h>
        #include <tile.h>
        tile_8s16 x = {1, -2, 3, -4, 5, -6, 7, 32767};
        volatile int big = 2000000000;
        int main(void) {
          tile_4s32 sums = tile_pmadd_4s32(x, x, (tile_4s32){0, 0, 0, -1});
          long long total = -1;
          tile_endloop_t again = {1, 3};
          while (again.taken) total = tile_mac_s32(big, -big, total), again = tile_endloop(again.new_lc);
          tile_addc_u32_t low = tile_addc_u32(-1, big, 6), high = tile_addc_u32(1, 2, low.new_flag);
          tile_ldpi_4s16_t first = tile_ldpi_4s16((unsigned)&x, 8), second = tile_ldpi_4s16(first.file, 8);
          printf("%d %d %lld %u %u %d %d\n", sums[0], sums[3], total, low.result, high.result,
                 first.result[1] + second.result[2], (int)(second.file - (unsigned)&x));
        }"#;
    let files = [
        ("isa.yaml", ISA),
        ("wide.yaml", &tile("")),
        ("narrow.yaml", &tile("width: 32")),
        ("a.c", program),
    ];
    for project in projects(&files) {
        for tile in ["wide.yaml", "narrow.yaml"] {
            let expected = "5 1073676337 6446744073709551615 2000000000 4 5 16\n";
            project.prints(&format!("a.c -t {tile}"), expected);
        }
    }
}
