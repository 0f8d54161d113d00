void f(_Bool b, _Bool *a) { printLn(b); printLn(a[0]); printLn(!a[0]); printLn(a[1]); }
