// Written by bench/timing/traffic.py; do not edit. docs/internals/time-model.md credits the traces.
constexpr EnumArray<Motion, Rates> kFittedRates{{{
  {7.59, 1.14, 0.0726},  // other
  {3.28, 1.06, 0.0237},  // fill
  {2.89, 1.08, 0.0201},  // elementwise
  {3.63, 0.723, 0.348},  // strided
  {5.52, 1.16, 0.0996},  // cast
  {4.86, 0.913, 0.43},  // copy
  {4.92, 2.93, 0.0775},  // concat
  {5.87, 2.46, 0.0489},  // reduction
  {1.79, 1.27, 0.0207},  // softmax
  {3, 2.26, 0.165},  // long_softmax
  {5.72, 1.97, 0.0522},  // norm
  {5.28, 1.6, 0.261},  // gather
  {5.01, 3.32, 0.503},  // scatter
  {8.08, 1.34, 0.463},  // sort
  {2, 1.14, 0.02},  // optimiser
  {2.71, 1.16, 0.0208},  // generated
}}};
