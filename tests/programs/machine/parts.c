/* Computations that resemble the parts of one operation. args: @../set-a/data.txt 4000000000 7 */

static int *volatile kept;

void run(int *p, unsigned a, unsigned c) {
    unsigned b = *p;
    kept = p + 4;
    printLn(a + b + c);
    printLn(a + b < a);
}
