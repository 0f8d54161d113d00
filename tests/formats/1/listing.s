# Format 1, with every directive. Later versions of Bowyer must read this as it stands.
# It prints 6 * x + 7 for its argument x, and returns that too.
1 1
8 BR MEM ALU SHIFT ALU SHIFT MAC MAC
1 i32
.format 1
# tile stamp f39db217
.reserve 32
.data 16 06000000
.common 2a000000
.result 20
* 1 ld s32 2 i 16 i 0
  4 icopy u128 1 r 0
* gl 0 b 4
* 6 wreg 0 G 0
  gl 0 b 1
* 6 imac s32 3 G 0 r 0 i 7
*
*
* gl 0 b 6
* 2 printLn s32 1 G 0
  1 st s32 3 G 0 i 20 i 0
* 0 brz s32 2 i 0 i 9
