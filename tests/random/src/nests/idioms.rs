//! What loops compute, as [templates](crate::template) after their weights.
//!
//! A `#` and a letter stand for what [`Body`](super::body::Body) supplies:
//!
//! | a new one each time | |
//! |---|---|
//! | `#e`, `#l`, `#c`, `#i` | an expression, a load, a condition, a counter |
//!
//! | the same throughout the template | |
//! |---|---|
//! | `#x`, `#y`, `#z` | two expressions, and a load |
//! | `#g`, `#h` | a table of 16 entries to read, and one to write |
//! | `#o`, `#m` | a place for this iteration's result, and one for a sum in memory |
//! | `#a`, `#b` | a variable that outlives the loop, and another that is an `int` |
//! | `#t` | the name for a temporary, which later statements may read |
//! | `#T`, `#L`, `#H` | the type of `#o`, or else of `#a`, and its least and greatest value |
//!
//! No sum is a divisor, a shift count or an index, so that any `+` may be changed to `-`.

use crate::template::Classes;

pub type Idioms = &'static [(usize, &'static str)];

pub const CLASSES: &Classes = &[
    (
        'k',
        "<:1|:2|:3|:5|:7|:16|:-3|:100|:127|:128|:255|:256|:-129|:1000|:32767|:-32768|:40503|:0x12345678:>",
    ),
    ('s', "<:1|:1|:2|:3|:4|:7|:8|:8|:9|:15|:15|:16|:24|:31:>"),
    ('d', "<:2|:2|:3|:4|:5|:8|:9|:-3|:255|:256|:1000|:7u:>"),
    ('c', "<:<|:<|:>|:>|:<=|:>=|:==|:!=:>"),
    ('o', "<:<|:>|:<=|:>=:>"),
    (
        't',
        "<:signed char|:unsigned char|:short|:unsigned short|:int|:unsigned:>",
    ),
    // A value that no loop changes.
    ('v', "<:k|:(@t)k|:(k & 15)|:@k|:@k:>"),
];

pub const EXPRESSIONS: Idioms = &[
    (22, "(#e <:+|:+|:-:> #e)"),
    (10, "(#e * <:#l|:#l|:@v:>)"),
    (6, "(#e <:&|:^|:| :> <:#e|:@v:>)"),
    (1, "(<:~|:- :>#e)"),
    (4, "((@t)#e)"),
    (7, "(#e <:>>|:>>|:<< :> @s)"),
    (3, "(#e <:>>|:<< :> (<:k|:k|:#l:> & <:7|:15|:31:>))"),
    (2, "((#e + (1 << $s >> 1)) >> $s)"),
    (3, "((#l + #l<: + 1|::>) <:>> 1|:>> 1|:/ 2:>)"),
    (2, "((#l + 2 * #l + #l + 2) >> 2)"),
    (3, "((#l * #l<: + 16384|::>) >> <:15|:15|:16|:8|:7:>)"),
    (
        1,
        "((int)(((long long)#l * <:#l|:k:><: + 0x40000000|::>) >> <:31|:32|:16:>))",
    ),
    (2, "(#x <:<|:<=:> 0 ? - #x : #x)"),
    (2, "(#x > #y ? #x - #y : #y - #x)"),
    (1, "(#x > #y ? #x - #y : 0)"),
    (4, "(#x @o #y ? #x : #y)"),
    (2, "(#x @o $k ? $k : #x)"),
    (
        2,
        "<:(#x < 0 ? 0 : #x > 255 ? 255 : #x)|:(#x > 127 ? 127 : #x < -128 ? -128 : #x)|:(#x < -100 ? -100 : #x > 256 ? 256 : #x):>",
    ),
    (4, "(#c ? #e : <:#e|:@v|:0:>)"),
    (1, "<:(#c)|:(-(#c)):>"),
    (2, "(#e <:/|:/|:%:> @d)"),
    (
        1,
        "<:(#e / ((<:#l|:k:> & 15) | 1))|:(#z > 0 ? #e <:/|:%:> #z : 0):>",
    ),
    (1, "((unsigned)#x << 7 | (unsigned)#x >> 25)"),
    (
        1,
        "<:#g[(#l & 15)]|:((unsigned)#z < 16 ? #g[(unsigned)#z] : 0):>",
    ),
];

pub const CLANG_EXPRESSIONS: Idioms = &[
    (2, "__builtin_abs((short)#e - (short)#l)"),
    (1, "__builtin_popcount(#e)"),
    (1, "__builtin_clz(#e | 1)"),
    (1, "<:__builtin_bswap16|:__builtin_bswap32:>(#e)"),
];

pub const CONDITIONS: Idioms = &[
    (6, "#l @c <:0|:@v:>"),
    (6, "#e @c #l"),
    (2, "(#l & <:1|:4|:128:>) <:==|:!=:> 0"),
    (2, "#l @o @v <:&&|:|| :> #l @o #l"),
    (1, "<:#i @c m|:(#i & 1) == 0|:k > 0:>"),
];

pub const STORES: Idioms = &[
    (20, "#o = #e;"),
    (5, "#o <:+=|:+=|:-=|:^=|:*=|:|=:> #e;"),
    (
        4,
        "int #t = <:#e|:#l + #l|:#l - #l:>;\n#o = #t < #L ? #L : #t > #H ? #H : #t;",
    ),
    (
        1,
        "long long #t = (long long)#l <:+|:-:> #l;\n#o = #t > #H ? #H : #t < #L ? #L : #t;",
    ),
    (
        1,
        "int #t = #e;\nif (#t > #H) #t = #H<:|: - 1:>;\nif (#t < #L) #t = #L;\n#o = #t;",
    ),
    (2, "@t #t = #e;\n#o = #t <:+|:*|:^:> #e;"),
    (4, "if (#c) #o = #e;"),
    (2, "if (#c) #o = #e; else #o <:=|:+=:> #e;"),
    (1, "if (#c) #o = #e; else if (#c) #o = @v;"),
    (1, "if (#o @o #z) #o = #z;"),
];

/// They stand beside stores, and most carry a value to the next iteration.
pub const RECURRENCES: Idioms = &[
    (5, "#T #t = #e;\n#o = #t <:-|:+|:^:> #a;\n#a = #t;"),
    (2, "#T #t = #l;\n#o = #t + 2 * #a + #b;\n#b = #a;\n#a = #t;"),
    (3, "#o = #e + #a;\n#a += @v;"),
    (1, "#a += #l;\n#o = #a;"),
    (1, "if (#c) #a = #l;\n#o = #a;"),
    (2, "#a = #e;\n#o = #a;"),
    (2, "#T #t = #o;\n#o = #e;\n#a += #t;"),
    (2, "#h[(#l & 15)] <:= #e|:+= 1|:+= #l:>;"),
    (1, "if (#c) #h[(#b++ & 15)] = #l;"),
];

pub const SUMS: Idioms = &[
    (8, "#a <:+=|:+=|:+=|:-=:> #l * #l;"),
    (5, "#a += #e;"),
    (3, "#a += #l;"),
    (1, "#a += #z * #z;"),
    (2, "#a += (long long)#l * #l;"),
    (1, "#a += #l * #l >> @s;"),
    (2, "int #t = #l - #l;\n#a += #t < 0 ? - #t : #t;"),
    (6, "#m += <:#l * #l|:#l * #l|:#e:>;"),
    (1, "if (#z @o #m) #m = #z;"),
    (2, "#T #t = #l;\nif (#t @o #a) #a = #t;"),
];

pub const REDUCTIONS: Idioms = &[
    (3, "#a <:^=|:|=|:&=|:*=:> #e;"),
    (3, "if (#c) #a <:+= #e|:+= 1|:^= #l:>;"),
    (1, "#a += #c;"),
    (3, "#a = #x @o #a ? #x : #a;"),
    (
        5,
        "#T #t = <:#l|:#l|:#e:>;\nif (#t @o #a) { #a = #t; #b = #i; }",
    ),
    (1, "if (#z @o #a) { #a = #z; #b = #l; }"),
    (3, "if (#c) <:#b = #i|:#b = #i|:#a = #e|:#b = 1:>;"),
    (1, "#a += #l;\n#b += #a;"),
    (1, "#a += #l;\n#a <:+=|:-=|:^=:> #l;"),
    (1, "#a = #a <:* 3|:/ 2|:* -1:> + #l;"),
    (1, "int #t = #a + #l;\n#a = #t > 32767 ? 32767 : #t;"),
];

/// They store a variable `#v` after the loop that computed it.
pub const RESULTS: Idioms = &[
    (4, "#o = #v;"),
    (2, "#o = #v >> @s;"),
    (1, "#o += #v;"),
    (
        2,
        "int #t = (#v + #l) >> @s;\n#o = #t < #L ? #L : #t > #H ? #H : #t;",
    ),
];
