/* Standard input, standard error and files, through requests to the host. docs/library.md describes
 * the requests, and runtime/src/host serves them. */
#define REPLACES_STREAMS
#include "file.h"
#include <string.h>

enum { PUT = 1, GET, FLUSH, CLOSE, SEEK /* and two more, by `whence` */, NAME = 8, OPEN, REMOVE, RENAME };
enum { END_OF_FILE = 256, STANDARD_STREAMS = 3 };

/* The compiler supplies these. On a tile that cannot reach its host, the first is refused and the
 * second gives 0. */
int __host_call(int request, int argument);
int __host_call_if_any(int request, int argument);

FILE __stdin = {.number = 0, .mode = READ};
FILE __stderr = {.number = 2, .mode = WRITE};
static FILE files[FOPEN_MAX - STANDARD_STREAMS];

/* A negative answer is minus an errno, and becomes EOF. */
static int checked(int answer) { return answer < 0 ? __set_errno(-answer), EOF : answer; }
static int ask(int request, const FILE *file, int argument) { return checked(__host_call(request | file->number << 8, argument)); }

static int allows(FILE *file, int use) {
  if (!file->orientation) file->orientation = -1;
  if (file->mode & use) return 1;
  __set_errno(EBADF);
  file->failed = 1;
  return 0;
}

int __can_write(FILE *file) { return allows(file, WRITE); }

/* If it fails, the next flush says so. */
void __write_byte(int byte, FILE *file) { __host_call_if_any(PUT | file->number << 8, byte); }

int __flush(FILE *file) {
  if (file) {
    file = state_of(file);
    int result = checked(__host_call_if_any(FLUSH | file->number << 8, 0));
    file->failed |= result != 0;
    return result;
  }
  int result = 0;
  for (int number = 1; number < FOPEN_MAX; number++) {
    int answer = __host_call_if_any(FLUSH | number << 8, 0);
    if (answer != -EBADF) result |= checked(answer);
  }
  return result;
}

void perror(const char *text) {
  const char *cause = strerror(errno);
  if (text && *text) fputs(text, stderr), fputs(": ", stderr);
  fputs(cause, stderr), fputc('\n', stderr);
}

static int next_byte(FILE *file) {
  if (file->pushed_count) return file->pushed[--file->pushed_count];
  if (file->at_end) return EOF;
  int byte = ask(GET, file, 0);
  if ((unsigned)byte < END_OF_FILE) return byte;
  *(byte == EOF ? &file->failed : &file->at_end) = 1;
  return EOF;
}

int fgetc(FILE *file) { return file = state_of(file), allows(file, READ) ? next_byte(file) : EOF; }
int getc(FILE *file) { return fgetc(file); }
int getchar(void) { return fgetc(stdin); }

int ungetc(int byte, FILE *file) {
  file = state_of(file);
  if (byte == EOF || file->pushed_count == sizeof file->pushed) return EOF;
  file->at_end = 0;
  return file->pushed[file->pushed_count++] = byte;
}

char *fgets(char *line, int size, FILE *file) {
  file = state_of(file);
  if (size < 1 || !allows(file, READ)) return NULL;
  int length = 0, byte = 0;
  while (length < size - 1 && byte != '\n' && (byte = next_byte(file)) != EOF) line[length++] = byte;
  if (byte == EOF && (!length || !file->at_end)) return NULL;
  line[length] = 0;
  return line;
}

size_t fread(void *data, size_t size, size_t count, FILE *file) {
  file = state_of(file);
  if (!size || !allows(file, READ)) return 0;
  size_t done = 0;
  for (int byte; done < size * count && (byte = next_byte(file)) != EOF;) ((char *)data)[done++] = byte;
  return done / size;
}

long ftell(FILE *file) {
  file = state_of(file);
  int position = ask(SEEK + SEEK_CUR, file, 0);
  return position < 0 ? position : position - file->pushed_count;
}

int fseek(FILE *file, long offset, int whence) {
  file = state_of(file);
  if (whence < SEEK_SET || whence > SEEK_END || (whence == SEEK_SET && offset < 0)) return checked(-EINVAL);
  if (ask(SEEK + whence, file, whence == SEEK_CUR ? offset - file->pushed_count : offset) < 0) return EOF;
  file->at_end = file->pushed_count = 0;
  return 0;
}

void rewind(FILE *file) { fseek(file, 0, SEEK_SET), clearerr(file); }
int fgetpos(FILE *file, fpos_t *position) { return (*position = ftell(file)) < 0 ? EOF : 0; }
int fsetpos(FILE *file, const fpos_t *position) { return fseek(file, *position, SEEK_SET); }

static NOINLINE void send_name(const char *name) {
  while (*name) __host_call(NAME, *name++);
}

int remove(const char *name) { return send_name(name), checked(__host_call(REMOVE, 0)); }

int rename(const char *old, const char *new) {
  send_name(old), __host_call(NAME, 0), send_name(new);
  return checked(__host_call(RENAME, 0));
}

/* 0 if the letters are no mode. */
static int read_mode(const char *letters) {
  int mode = *letters == 'r' ? READ : *letters == 'w' ? WRITE | CREATE | TRUNCATE : *letters == 'a' ? WRITE | CREATE | APPEND : 0;
  while (mode && *++letters) mode |= *letters == '+' ? READ | WRITE : *letters == 'x' && mode & CREATE ? EXCLUSIVE : 0;
  return mode;
}

static FILE *open_as(FILE *file, const char *name, int mode) {
  if (!file || !mode) return __set_errno(file ? EINVAL : EMFILE), NULL;
  send_name(name);
  if (ask(OPEN, file, mode) < 0) return NULL;
  if ((mode & (READ | APPEND)) == APPEND) ask(SEEK + SEEK_END, file, 0);
  *file = (FILE){.number = file->number, .mode = mode};
  return file;
}

static FILE *unused_file(void) {
  for (int i = 0; i < FOPEN_MAX - STANDARD_STREAMS; i++)
    if (!files[i].mode) return files[i].number = STANDARD_STREAMS + i, &files[i];
  return NULL;
}

FILE *fopen(const char *name, const char *letters) { return open_as(unused_file(), name, read_mode(letters)); }
FILE *tmpfile(void) { return open_as(unused_file(), "", READ | WRITE | TEMPORARY); }

int fclose(FILE *file) {
  file = state_of(file);
  file->mode = file->pushed_count = 0;
  return checked(__host_call_if_any(CLOSE | file->number << 8, 0));
}

/* Without a name, the mode may only change in ways that mean nothing here, such as to binary. */
FILE *freopen(const char *name, const char *letters, FILE *file) {
  int mode = read_mode(letters);
  if (!name && mode && !(mode & (READ | WRITE) & ~state_of(file)->mode)) return clearerr(file), file;
  fclose(file);
  return open_as(state_of(file), name, name ? mode : 0) ? file : NULL;
}

char *tmpnam(char *name) {
  static char own[L_tmpnam];
  static unsigned count;
  if (!name) name = own;
  for (;;) {
    sprintf(name, "tmp%06u", count++);
    FILE *existing = fopen(name, "r");
    if (!existing) return name;
    fclose(existing);
  }
}
