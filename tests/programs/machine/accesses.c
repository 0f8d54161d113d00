/* Accesses that are guarded, under-aligned, or ahead of a loop's exit. args: 24 */
#include <string.h>

#define KERNEL __attribute__((noinline))

typedef struct __attribute__((packed)) { char tag; short small; int word; long long wide; float real; } Packed;
typedef short Shorts __attribute__((vector_size(16), aligned(2)));
typedef unsigned char Bytes __attribute__((vector_size(16), aligned(1)));
typedef unsigned char Half __attribute__((vector_size(8), aligned(1)));

static int numbers[32], *pointers[32], kept[32];
static short samples[64];
static char text[96];
static Packed records[3];

KERNEL int gather(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) if (pointers[i]) sum += *pointers[i];
    return sum;
}

KERNEL void scatter(int *to, int n) {
    for (int i = 0; i < n; i++) if (numbers[i] & 0x300) to[i] = i;
}

KERNEL int length(const char *s) {
    int n = 0;
    while (s[n] != '!') n++;
    return n;
}

KERNEL void update(Packed *p, int x) {
    p->small = p->small * 3 - x, p->word += x * 0x01020304, p->wide = p->wide * 5 + p->word * 0x10001LL;
    p[1].real = p->real;
}

KERNEL void blend(short *to, const short *from) {
    *(Shorts *)to = *(Shorts *)from + *(Shorts *)(from + 8) * 2 - *(Shorts *)(from + 19);
}

KERNEL void shift(char *to, const char *from) {
    *(Bytes *)to = *(Bytes *)from ^ 1;
    *(Half *)(to + 16) = *(Half *)(from + 17) + 1;
    memcpy(to + 24, from + 3, 23);
}

static int digest(const void *object, int size) {
    int sum = 0;
    for (int i = 0; i < size; i++) sum = sum * 31 + ((const unsigned char *)object)[i];
    return sum;
}

void run(int n) {
    for (int i = 0; i < 32; i++) numbers[i] = i * n * 7, pointers[i] = i % 3 ? numbers + i : 0;
    for (int i = 0; i < 64; i++) samples[i] = i * i * n - 900;
    for (int i = 0; i < 96; i++) text[i] = '"' + i;
    printLn(gather(n) + gather(n / 2));
    scatter(kept, n), scatter(kept + 1, n / 3);
    printLn(digest(kept, sizeof kept));
    text[n * 3] = '!';
    for (int i = 0; i < 7; i++) printLn(length(text + n * 3 - i * i));
    records[0].real = 1.5f;
    for (int i = 0; i < 6; i++) update(records + i % 2, n + i);
    printLn(digest(records, sizeof records) + records[1].small);
    for (int i = 0; i < n / 2; i++) blend(samples + 40 + i, samples + i);
    printLn(digest(samples, sizeof samples));
    for (int i = 0; i < n - 7; i++) {
        char copy[64] = {0};
        shift(copy + i, text + i * 3);
        printLn(digest(copy, sizeof copy));
    }
}
