// The build compiles these once for each instruction set, which saves about 15% of its time.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <sstream>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif
