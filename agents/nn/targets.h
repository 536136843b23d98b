// The instruction sets for which kernels are built. It comes before Highway's headers.
#pragma once

// Tiles are arrays of vectors, which cannot be made of vectors whose size is unknown.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
