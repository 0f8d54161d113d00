float dot(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; return s; }
void stored(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i] * a[i]; a[0] = s; }
long long dot64(int *a, int n) { long long s = 0; for (int i = 0; i < n; i++) s += (long long)a[i] * a[i]; return s; }
void stored64(int *a, int n) { long long s = 0; for (int i = 0; i < n; i++) s += (long long)a[i] * a[i]; a[0] = s; a[1] = s >> 32; }
double dotd(int *a, int n) { double s = 0; for (int i = 0; i < n; i++) s += (double)a[i] * a[i]; return s; }
