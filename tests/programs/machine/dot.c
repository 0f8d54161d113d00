/* A scalar dot product. args: @../set-a/data.txt @../set-a/data.txt 12 */

void run(int *a, int *b, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    printLn(sum);
}
