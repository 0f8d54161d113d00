/* Recursion of each kind, callbacks, and globals and fields that loops keep in registers. */
#include "check.h"
#include <setjmp.h>
#include <stdlib.h>

typedef struct Node { int key; struct Node *left, *right; } Node;
static Node pool[40];
static int used, visits;

static Node *insert(Node *node, int key) {
  if (!node) return pool[used].key = key, &pool[used++];
  if (key < node->key) node->left = insert(node->left, key);
  else if (key > node->key) node->right = insert(node->right, key);
  return node;
}

static int weight(const Node *node, int depth) {
  return node ? node->key * depth + weight(node->left, depth + 1) + weight(node->right, depth + 1) : 0;
}

static void each(Node *node, void (*visit)(Node *)) {
  if (node) each(node->left, visit), visit(node), each(node->right, visit);
}
static void count(Node *node) { visits += node->key & 3; }
static void negate(Node *node) { node->key = -node->key; }
static void (*const visitors[])(Node *) = {count, negate};

/* More parameters than a small tile has registers, some of which never change. */
static NOINLINE int64_t mixed(int n, int a, int b, int c, int64_t d, int e, int f, int g, int h) {
  if (n == 0) return a + b + c + d + e + f + g + h;
  return mixed(n - 1, a, c, b, d, e + 1, f, g, h) * 3 - mixed(n / 2, a, b, c, d, e, f, h, g);
}

static struct { int at; uint8_t ring[8]; short total; } queue;
static NOINLINE void fill(__typeof__(queue) *q, int n) {
  for (int i = 0; i < n; i++) {
    uint32_t x = random32();
    if (x & 1) q->ring[q->at++ & 7] = x;
    else q->total += q->ring[x >> 8 & 7];
  }
}

/* `counter` is sometimes `steps`, and is null if it is never used. */
static int steps;
static NOINLINE void tally(int *counter, int n) {
  for (int i = 0; i < n; i++) {
    if (i % 3) steps += i;
    if (counter && i % 5 == 0) *counter ^= steps + 1;
    if (i == 17) note(steps);
  }
}

static jmp_buf escape;
static NOINLINE void leave_at(int i, int last) {
  if (i == last) longjmp(escape, 1);
}
static NOINLINE void stop_at(int i, int last) {
  if (i == last) exit(0);
}
static void farewell(void) { printf("steps %d\n", steps); }

int main(void) {
  Node *root = 0;
  for (int i = 0; i < 40; i++) root = insert(root, random32() % 64);
  for (int i = 0; i < 3; i++) each(root, visitors[i & 1]), note(weight(root, i)), note(visits);
  note(mixed(5, 1, 2, 3, random64(), 5, 6, 7, 8));
  report("recursion");

  int other = 0;
  fill(&queue, 30), note(queue.at), note(queue.total);
  tally(0, 20), tally(&steps, 20), tally(&other, 20), note(steps), note(other);
  if (!setjmp(escape))
    for (int i = 0; i < 20; i++) steps += i, leave_at(i, random32() % 8 + 3);
  note(steps);
  report("promotion");

  atexit(farewell);
  for (int i = 0; i < 20; i++) steps += i, stop_at(i, 9);
}
