//! Random programs that mostly branch and call: state in globals, chains of conditions, switches and
//! early exits in loops, scans of strings and lists, and each kind of recursion.
//!
//! They mean the same in the host's C with `-fwrapv`. Every function has the variables `a`, `b` and
//! `p`. No expression has a side effect, and a statement has a line of its own, so that it can be dropped.

use crate::choice::{percent, pick};
use crate::template::{Classes, expand};
use fastrand::Rng;

const CLASSES: &Classes = &[
    (
        'T',
        "<:int|:int|:short|:unsigned char|:signed char|:long long:>",
    ),
    ('n', "<:0|:1|:2|:3|:5|:-1|:100:>"),
    ('o', "<:+|:+|:-|:*|:^|:&|:| :>"),
    // An operator that may be regrouped.
    ('r', "<:+|:+|:*|:^|:&|:| :>"),
    // Something in memory. The first few are the likeliest, so that statements meet in them.
    (
        'g',
        "<:g0|:g0|:g0|:g1|:g1|:g2|:odd|:*p|:*p|:cells[1]|:cells[2]|:cells[a & 3]|:((short *)cells)[3]|:port:>",
    ),
    ('v', "<:a|:b|:@g|:@g:>"),
    ('e', "<:@v|:@n|:(@v @o @v)|:(@v @o @n)|:(@v >> 2):>"),
    (
        't',
        "<:@v <:<|:>=|:==|:!=:> @e|:(@v & 3) == <:0|:1|:2:>|:@v & <:1|:4:>|:!@v:>",
    ),
    (
        'c',
        "<:@t|:@t|:(@t) && (@t)|:(@t) || (@t)|:((@t) || (@t)) && (@t)|:a == 1 || a == 2 || a == 5:>",
    ),
    (
        's',
        "<:@g = @e;|:@g += @e;|:++@g;|:++@g;|:a = @e;|:b += @e;|:b = b * 3 + @g;:>",
    ),
    // A statement that may branch, or print.
    (
        'S',
        "<:@s|:@s|:if (@c) @s|:if (@c) @s|:if (@c) { @s @s }\n  else @s|:if (@c) printLn((int)@e);\
         |:if (@t) @s\n  else if (@t) @s\n  else @s\
         |:switch (@v & 7) {\n  case 0: @s\n  case 1: @s break;\n  case <:2|:5:>: case 3: @s break;\n  \
         <:default|:case 7:>: @s\n  }:>",
    ),
    ('p', "<:p|:p|:&g0|:&g1|:cells + 1|:cells + (b & 3):>"),
    ('x', "<:a|:b|:a + 1|:a ^ b|:@n:>"),
    ('k', "<:|:if (@t) :><:b += |:a = |::>step(@x, @x, @p);"),
    ('q', "<:break|:break|:continue|:return b:>"),
];

const GLOBALS: &str = "int g0 = 1, g1, cells[4] = {3, -2};
unsigned g2 = 7;
@T odd = 5;
<:volatile |::>int port;
";

/// A node is a key and two links, which a `long` can hold on the host too.
const NODES: &str = "long nodes[5][3] = {{4}, {2}, {7}, {1}, {5}};\n";
const LINKS: &str = "nodes[0][1] = (long)nodes[1], nodes[0][2] = (long)nodes[2];
  if (a & 1) nodes[1][1] = (long)nodes[3];
  if (b & 2) nodes[2][<:1|:2:>] = (long)nodes[4];";

const STEP: &str = "int step(int a, int b, int *p) {
  <:|:|:if (@t) return @e;|:for (int i = a & 3; i > 0; i--) @s:>
  <:@S|:@S|:a += @e;:>
  <:|:@S:>
  return @e;
}
";

/// Each calls `deep` with a smaller `n`, unless `n` is 0.
const RECURSIONS: [&str; 9] = [
    "@S\n  return deep(n - 1, @x, @x, @p);",
    "int own = @e;\n  return own @r deep(n - 1, @x, b, p);",
    "if (a & 1) return a $r deep(n - 1, a >> 1, b, p);\n  return deep(n - 1, b, a, p) <:$r|:@o:> b;",
    "int own = @e, first = deep(n - 1, @x, b, p);\n  return own $r first $r deep(n >> 1, @x, b, p);",
    "if (@t) a += deep(n - 1, a, b, p);\n  else if (@t) b ^= deep(n - 1, @x, b, p);\n  @S\n  return a + b;",
    "for (int i = 0; i < n; i += 2) {\n  a += deep(i, a, b, @p);\n  @s\n  }\n  return a;",
    "int own[2] = {a, b};\n  b = deep(n - 1, b, @x, own + (a & 1));\n  return b + own[0] + *p;",
    "int own = a;\n  @s\n  return deep(n - 1, *p, b, &own);",
    "@s\n  <:return|:b +=:> other(n - 1, @x, b, p);\n  return b;",
];

const OTHER: &str = "int deep(int n, int a, int b, int *p);
int other(int n, int a, int b, int *p) {
  @S
  return deep(n, b, a, p)<:|: + 1:>;
}
";

const WALK: &str = "int walk(long *node, int a, int b, int *p) {
  if (!node) return <:0|:a|:@g:>;
  <:|:@s:>
  <:if (a < node[0]) node[0] += walk((long *)node[1], a, b, p) & 3;
  else if (a > node[0]) b = walk((long *)node[2], a, b, p);
  return b + 1;|:int left = walk((long *)node[1], a + 1, b, p);
  return (int)node[0] * a + left + walk((long *)node[2], a + 1, b, p);:>
}
";

/// These take C beyond Kudzul-C.
const CALLBACKS: &str = "typedef int Step(int, int, int *);
static int mixer(int a, int b, int *p) {
  <:|:@s:>
  return @e;
}
static int third(int a, int b, int *p) { return a @o b; }
<:const |::>struct { Step *run; int bias; } named[2] = {{mixer, 1}, {third, 2}};
Step *chosen = mixer;
Step *<:const |::>steps[] = {step, mixer<:|:, third|:, third, step:>};
<:|:__attribute__((noinline)) :>int apply(Step *f, int n, int a, int b, int *p) {
  for (int i = 0; i < n; i++) b += f(a, i, p);
  <:|:if (n > 0) b ^= apply(<:f|:f|:third:>, n - 1, b, a, p);:>
  return b;
}
";
const CALLBACK: &str = "<:b += apply(<:step|:mixer|:a & 1 ? step : third|:steps[b & 1]|:named[a & 1].run:>, \
    a & 3, a, b, @p);|:a = steps[a & 1](a, b, @p);|:if (@t) chosen = third;|:a = chosen(a, b, p);:>";

/// The first and last lines of a loop.
const LOOPS: [(&str, &str); 7] = [
    ("for (int i = 0; i < <:6|:9|:(a & 7):>; i++) {", "a += i;\n  }"),
    ("for (int i = b & 7; i > 0; i--) {", "}"),
    ("{ int i = 0; do {", "} while (++i < 5 && (@t)); }"),
    ("for (int j = 0; j < 2; j++) for (int i = 0; i <= (b & 3); i++) {", "}"),
    (
        "for (const char *at = \"a tile, 42\" + (a & 7); *at<:|: && *at != ',':>; at++) {\n  a += *at;",
        "}",
    ),
    (
        "for (long *node = nodes[b & 1]; node<:|: && node[0] != (a & 7):>; node = (long *)node[<:1|:1 + (a & 1):>]) {
  b += node[0];",
        "}",
    ),
    (
        "for (int *q = a & 2 ? p : 0, i = 0; i < 4; i++) {\n  if (q) *q += <:i|:@g:>;",
        "}",
    ),
];

/// Its last function is the entry point, and takes two integers. It has pointers to functions if it
/// `uses_clang`.
pub fn program(rng: &mut Rng, uses_clang: bool) -> String {
    let (mut functions, mut calls) = (String::new(), Vec::new());
    if uses_clang || percent(rng, 50) {
        functions += STEP;
        calls.push("@k");
    }
    if uses_clang {
        functions += CALLBACKS;
        calls = vec![CALLBACK, CALLBACK, "@k"];
    }
    match rng.u8(..10) {
        0..=3 => {
            let body = pick(rng, &RECURSIONS);
            functions += if body.contains("other") { OTHER } else { "" };
            let early = "<:return @n;|:return @e;|:{ @s return a; }:>";
            functions += "int deep(int n, int a, int b, int *p) {\n";
            functions += &format!("  if (n <= 0) {early}\n  {body}\n}}\n");
            calls.push("b += deep(a & 3, a, b, @p);");
        }
        4 => {
            functions += WALK;
            calls.push("b += walk(nodes[0], a & 7, b, @p);");
        }
        _ => {}
    }
    let mut body = String::new();
    for _ in 0..pick(rng, &[1, 1, 2]) {
        let (head, tail) = pick(rng, &LOOPS);
        body += &format!("  {head}\n");
        for _ in 0..rng.usize(1..=3) {
            body += &match rng.u8(..10) {
                0..=2 if !calls.is_empty() => format!("  {}\n", pick(rng, &calls)),
                3 | 4 => "  if (@c) @q;\n".into(),
                _ => "  @S\n".into(),
            };
        }
        body += &format!("  {tail}\n");
    }
    body.extend(calls.last().map(|call| format!("  {call}\n")));
    let (nodes, links) = match body.contains("nodes") {
        true => (NODES, LINKS),
        false => ("", ""),
    };
    let text = format!(
        "{GLOBALS}{nodes}{functions}int work(int a, int b, int *p) {{\n  {links}\n{body}  return a + b;\n}}
int start(int a, int b) {{
  printLn(work(a, b, <:&g0|:cells + 2|:b & 1 ? &g1 : cells:>));
  printLn(g0 + 3 * g1 + 5 * g2 + 7 * (int)odd + port);
  printLn(cells[0] + 3 * cells[1] + 5 * cells[2] + 7 * cells[3]);
  return 0;
}}\n"
    );
    expand(rng, CLASSES, &text)
}
