/* A low-pass FIR filter in single precision, over at most 64 samples. It prints each output
   in millionths, and then the bits of the peak.
   args: @../programs/samples.txt 16 */
enum { TAPS = 5, CAPACITY = 64 };

static const float taps[TAPS] = {0.07f, 0.24f, 0.38f, 0.24f, 0.07f};
static float signal[CAPACITY];

void fir(const int *samples, int n) {
  union { float value; unsigned bits; } peak = {0.0f};
  for (int i = 0; i < n; i++) signal[i] = samples[i] / 100.0f;
  for (int i = 0; i + TAPS <= n; i++) {
    float sum = 0.0f;
    for (int k = 0; k < TAPS; k++) sum += taps[k] * signal[i + k];
    if (sum > peak.value) peak.value = sum;
    printLn((int)(sum * 1e6f));
  }
  printLn(peak.bits);
}
