// Written by bench/timing/fit.py; do not edit. Fitted to public measurements by NVIDIA
// (AIConfigurator), Georgia Tech and Microsoft (NeuSight), EleutherAI (cookbook) and Baidu
// Research (DeepBench), to public PyTorch traces, and to the sweeps in bench/timing/sweeps.
// docs/internals/time-model.md has more.
constexpr Constants kFittedConstants = {
  .cuda = {
    .efficiency = 1.22,
    .knee = 3.6e+08,
    .power_exponent = 0.852,
    .small_tile = 6.38,
    .prologue = 3.98,
    .last_wave = 0.889,
    .split_k = 1.28e+04,
    .memory_cost = 1.25,
    .conv_launches = 10.9,
    .strided_dgrad = 0.28,
    .wgrad = 1.11,
  },
  .tensor = {
    .efficiency = 1.05,
    .knee = 5.33e+11,
    .power_exponent = 0.622,
    .small_tile = 32.7,
    .prologue = 138,
    .last_wave = 0.856,
    .split_k = 2.51e+03,
    .memory_cost = 1.03,
    .conv_launches = 1.69,
    .strided_dgrad = 0.383,
    .wgrad = 1.38,
  },
  .wide_sm_efficiency = 0.749,
  .launch_ns = 3.28e+03,
  .throttling_ns = 4.24e+05,
  .align2_bytes = 7.74,
  .align4_bytes = 14,
  .align2_tn = 1.29,
  .fused_winograd = 1.33,
  .winograd_transforms = 2.43,
};
//                        launch  memory  power  cuda  tensor  cuda_fp64  cuda_narrow  cuda_conv  tf32   fp8  int8   fp4  tensor_fp64  tensor_conv  align2  align4  unmeasured
constexpr FittedRow kFittedForAll[] = {
  {"all",               {{     1,      1,  0.97, 1.01,      1,         0,           0,      0.98, 0.94, 1.01, 0.92,    0,        1.01,        1.02,      1,   0.99,          0}}},
};
constexpr FittedRow kFittedFamilies[] = {
  {"volta",             {{   0.7,   0.95,  0.86, 1.02,   0.87,         0,           0,      1.12,    0,    0,    0,    0,           0,        1.05,      0,   0.88,          0}}},
  {"ampere",            {{  0.75,   1.03,  0.89, 1.02,   1.06,         0,           0,      0.69, 0.84,    0,    0,    0,           0,           0,   0.99,   1.01,          0}}},
  {"hopper",            {{   1.1,   0.98,  1.31, 0.89,    1.1,         0,           0,      1.23, 0.99, 1.02, 0.81,    0,        1.02,           1,   1.01,    1.1,          0}}},
  {"graphics",          {{  1.73,   1.05,  0.93, 1.12,      1,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
};
constexpr FittedRow kFittedGpus[] = {
  {"a100",              {{  1.03,   0.88,  1.03,    0,   0.97,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"a100-40gb",         {{  1.07,   1.09,  0.89, 0.92,   1.07,         0,           0,         0,    0,    0,    0,    0,           0,           0,      1,   1.14,          0}}},
  {"a100-pcie",         {{     0,      0,  1.06, 1.09,      0,         0,           0,      0.91,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"b200",              {{  1.05,   0.95,  1.03,    0,   1.05,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"h100",              {{  1.02,   1.02,  1.07, 0.97,   0.99,         0,           0,      1.05,    1,    1, 0.95,    0,           1,           1,      1,   1.02,          0}}},
  {"h200",              {{  0.96,   1.03,  0.96,    0,   0.99,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"l4",                {{     0,   0.99,  1.09, 1.03,      0,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"l40s",              {{  1.09,   0.94,  0.89,    0,   0.93,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"rtxpro6000-server", {{  1.06,   1.09,  1.01,    0,   1.08,         0,           0,         0,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
  {"t4",                {{     0,      1,  0.97, 0.97,   1.12,         0,           0,      1.01,    0,    0,    0,    0,           0,        0.86,      0,      0,          0}}},
  {"v100",              {{  0.87,   0.94,  0.97, 0.98,   0.86,         0,           0,      1.02,    0,    0,    0,    0,           0,        1.18,      0,   0.97,          0}}},
  {"v100-pcie",         {{     0,   1.05,  1.03, 1.06,      0,         0,           0,         1,    0,    0,    0,    0,           0,           0,      0,      0,          0}}},
};
