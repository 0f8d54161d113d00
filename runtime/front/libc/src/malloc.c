/* First fit from a free list in address order, in which neighbours are merged. */
#include "internal.h"
#include <stdlib.h>
#include <string.h>

/* Every block is aligned for a vector, and has its size in the word before it. */
enum { GRAIN = 16, HEADER = sizeof(size_t) };

struct block {
  size_t size; /* With the header. */
  struct block *next;
};

static struct block *free_blocks;
static int started;

static struct block *after(struct block *block, size_t bytes) { return (void *)((char *)block + bytes); }
static struct block *block_of(void *pointer) { return (void *)((char *)pointer - HEADER); }

static void *fail(int cause) { return __set_errno(cause), NULL; }

NOINLINE void *malloc(size_t size) {
  if (size >= __heap_size) return fail(ENOMEM);
  if (!started) {
    started = 1;
    free_blocks = block_of(__heap + GRAIN);
    *free_blocks = (struct block){__heap_size - GRAIN, NULL};
  }
  size = (size + HEADER + GRAIN - 1) & -GRAIN;
  for (struct block **link = &free_blocks, *block; (block = *link); link = &block->next) {
    if (block->size < size) continue;
    if (block->size == size) {
      *link = block->next;
    } else {
      *link = after(block, size);
      **link = (struct block){block->size - size, block->next};
      block->size = size;
    }
    return after(block, HEADER);
  }
  return fail(ENOMEM);
}

static void merge_with_next(struct block *block) {
  struct block *next = block->next;
  if (after(block, block->size) == next) *block = (struct block){block->size + next->size, next->next};
}

NOINLINE void free(void *pointer) {
  if (!pointer) return;
  struct block *block = block_of(pointer), *previous = NULL, **link = &free_blocks;
  for (; *link && *link < block; link = &previous->next) previous = *link;
  block->next = *link;
  *link = block;
  merge_with_next(block);
  if (previous) merge_with_next(previous);
}

void *calloc(size_t count, size_t size) {
  if (size && count > SIZE_MAX / size) return fail(ENOMEM);
  void *pointer = malloc(count * size);
  return pointer ? memset(pointer, 0, count * size) : NULL;
}

void *realloc(void *old, size_t size) {
  if (!old) return malloc(size);
  size_t room = block_of(old)->size - HEADER;
  if (size <= room) return old;
  void *pointer = malloc(size);
  if (pointer) {
    memcpy(pointer, old, room);
    free(old);
  }
  return pointer;
}

void *aligned_alloc(size_t align, size_t size) {
  if (align & (align - 1) || size + align < size) return fail(align & (align - 1) ? EINVAL : ENOMEM);
  char *pointer = malloc(size + align);
  size_t gap = -(uintptr_t)pointer & (align - 1);
  if (!align || !gap) return pointer;
  block_of(pointer + gap)->size = block_of(pointer)->size - gap;
  block_of(pointer)->size = gap;
  free(pointer);
  return pointer + gap;
}

int posix_memalign(void **place, size_t align, size_t size) {
  if (align < sizeof(void *) || align & (align - 1)) return EINVAL;
  void *pointer = aligned_alloc(align, size);
  return pointer ? *place = pointer, 0 : ENOMEM;
}
