// Small stand-ins for three library functions. Link this only into firmware that has logging off,
// and that neither formats numbers with snprintf nor frees memory: both abort here.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// Link-time optimization would otherwise drop these before it makes its own calls to them.
#define KEPT __attribute__((used))

// The runtime joins an operator's name and its overload with %s.
extern "C" KEPT int snprintf(char* out, size_t size, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t length = 0;
  for (; *format != '\0'; ++format) {
    const char plain[] = {*format, '\0'};
    const char* text = plain;
    if (*format == '%') {
      if (*++format != 's') {
        abort();
      }
      text = va_arg(arguments, const char*);
    }
    for (; *text != '\0'; ++text, ++length) {
      if (length + 1 < size) {
        out[length] = *text;
      }
    }
  }
  va_end(arguments);
  if (size > 0) {
    out[length < size ? length : size - 1] = '\0';
  }
  return static_cast<int>(length);
}

// The C library's is tuned for speed, and the runtime compares names only while it loads.
extern "C" KEPT int strcmp(const char* left, const char* right) {
  for (; *left != '\0' && *left == *right; ++left, ++right) {
  }
  return static_cast<unsigned char>(*left) - static_cast<unsigned char>(*right);
}

// Virtual destructors refer to these, and the library's would pull in malloc.
void operator delete(void*) noexcept {
  abort();
}
void operator delete(void*, size_t) noexcept {
  abort();
}
