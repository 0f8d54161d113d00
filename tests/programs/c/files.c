/* Files in the current folder. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#define SHOW(x) (errno = 0, value = (long)(x), printf("%s = %ld, %d\n", #x, value, errno))

int main(void) {
  long value;
  char line[32] = "";
  int number = 0;
  double real = 0;
  fpos_t position;
  SHOW(!fopen("none", "r")), SHOW(!fopen("a", "?")), SHOW(remove("none"));
  FILE *file = fopen("a", "w");
  SHOW(fprintf(file, "%d %.1f word\n", 12, 3.5)), SHOW(fwrite("second\nend", 5, 2, file)), SHOW(ftell(file));
  SHOW(fgetc(file)), SHOW(!ferror(file)), SHOW(fclose(file)), SHOW(!fopen("a", "wx"));

  file = fopen("a", "a");
  SHOW(ftell(file)), SHOW(fputc(255, file)), SHOW(!freopen("a", "rb", file));
  SHOW(fputc('x', file)), SHOW(fprintf(file, "%d", 1)), clearerr(file);
  SHOW(fscanf(file, "%d%lf %3s", &number, &real, line)), printf("%d %g %s\n", number, real, line);
  SHOW(ftell(file)), SHOW(fscanf(file, "%d", &number)), SHOW(getc(file)), SHOW(ungetc('D', file)), SHOW(ftell(file));
  while (fgets(line, 5, file)) printf("[%.3s]", line);
  SHOW(!feof(file)), SHOW(fscanf(file, "%d", &number)), SHOW(fseek(file, -4, SEEK_END)), SHOW(!feof(file));
  SHOW(fgetpos(file, &position)), SHOW(fread(line, 3, 2, file)), SHOW(fsetpos(file, &position)), SHOW(getc(file));
  SHOW(fseek(file, -1, SEEK_SET)), SHOW(fseek(file, 2, SEEK_CUR)), SHOW(getc(file)), fclose(file);

  SHOW(rename("a", "b")), SHOW(!(file = fopen("b", "r+")));
  getc(file), fseek(file, 0, SEEK_CUR), fputs("XY", file), SHOW(fflush(NULL)), SHOW(getc(file));
  rewind(file), fputs(fgets(line, sizeof line, file), stdout), fclose(file);
  SHOW(remove("b"));

  setlocale(LC_ALL, "C.UTF-8");
  wchar_t wide[8];
  file = tmpfile();
  SHOW(fwide(file, 0)), SHOW(fwprintf(file, L"\u20ac%d \u00e9t\u00e9\n", 5)), SHOW(fwide(file, -1) > 0), rewind(file);
  SHOW(ungetwc(getwc(file), file)), SHOW(fwscanf(file, L"\u20ac%d", &number)), printf("%d%ls", number, fgetws(wide, 8, file));
  SHOW(getwc(file) == WEOF);
}
