/* A dot product, in plain C.
   args: @../programs/samples.txt @../programs/samples.txt 16 */
void dot(const int *x, const int *y, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  printLn(sum);
}
