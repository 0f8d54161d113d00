#include "check.h"

struct __attribute__((packed)) packed { char tag; int word; short half; long long wide; float real; };
struct fields { int a : 3; unsigned b : 13; long long c : 40; _Bool d : 1; int e : 7; };
struct __attribute__((packed)) run { long long a : 50, b : 50; unsigned long long c : 61; int d : 9; };
struct __attribute__((packed)) three { unsigned a : 20; int b : 4; };
struct node { const char *name; struct node *next; short row[3]; };

static struct packed packs[3] = {{1, -2, 3, -4, 5.5f}};
static struct fields fields = {-1, 5000, -77777777777, 1, 9};
static struct run runs[2] = {{-5, 1ll << 45, 3, -200}};
static struct three threes[4];
static struct node ring[2] = {{"first" + 1, &ring[1], {1, 2}}, {"second", ring, {[2] = -3}}};
static short *volatile inside = &ring[1].row[2];
static union { uint32_t word; uint8_t bytes[4]; } mixed = {0x01020304};

static NOINLINE void fill(struct packed *p, struct fields *f, struct run *r, struct three *t) {
  p->word += random32(), p->half ^= random32(), p->wide -= random64();
  f->a++, f->b = random32(), f->c += random64(), f->d = !f->d, f->e >>= 1;
  r->a = random64(), r->b -= r->a, r->c = random64(), r->d++;
  t->a = random32(), t->b = random32();
}

int main(void) {
  for (int i = 0; i < 12; i++) {
    struct packed *p = &packs[i % 3];
    struct run *r = &runs[i % 2];
    fill(p, &fields, r, &threes[i % 4]);
    struct packed copy = *p;
    uint32_t real;
    __builtin_memcpy(&real, (char *)&copy + 15, 4);
    note(copy.tag), note(copy.word), note(copy.half), note(copy.wide), note(real);
    note(fields.a), note(fields.b), note(fields.c), note(fields.d), note(fields.e);
    note(r->a), note(r->b), note(r->c), note(r->d), note(threes[1].a), note(threes[2].b);
  }
  report("fields");
  printf("%s %s %d %d\n", ring[0].name, ring[0].next->name, *inside, mixed.bytes[seed & 3]);

  char text[71] = "an initialiser that is long enough to be copied by a loop";
  int zeros[45] = {1};
  __builtin_memmove(text + 1, text, 7);
  __builtin_memmove(text, text + 3, 40);
  __builtin_memset(text + 9, '-', 13);
  zeros[random32() % 45]++;
  for (int i = 0; i < 45; i++) note(zeros[i]);
  report(text);
}
