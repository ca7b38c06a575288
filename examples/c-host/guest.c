int calls;

int factorial(int n) {
  calls++;
  if (n < 2) return 1;
  int rest = factorial(n - 1);
  return n * rest;
}
