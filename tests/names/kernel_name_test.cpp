#include "report/names/kernel_name.hpp"

#include <string>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "report/names/identity.hpp"
#include "tests/support/catch.hpp"

using namespace tcwatch;

namespace {

// "matrix gemm yes": the role, the work where it is known, and the use of Tensor Cores.
std::string reading_of(std::string_view text) {
  const KernelName name = parse_kernel_name(text);
  std::string reading(name_of(name.role));
  if (name.work != KernelWork::unknown) reading.append(" ").append(name_of(name.work));
  return reading + (!name.tensor_core ? " ?" : *name.tensor_core ? " yes" : " no");
}

constexpr std::string_view kGemvx =
    "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, int, __half, __half, float, false, "
    "7>(P)";
constexpr std::string_view kMangledWrapper =
    "_ZN7cutlass7Kernel2I52cutlass_80_tensorop_s1688gemm_128x128_16x4_nt_align1EEvNT_6ParamsE";
constexpr std::string_view kMangledGuard =
    "_ZN7cutlass13device_kernelIN2at4cuda6detail25enable_3x_kernel_for_sm9xINS_"
    "4gemm6kernel13GemmUniversalIN4cute5tupleIJiiiEEE"
    "NS5_10collective13CollectiveMmaINS5_34MainloopSm90TmaGmmaWarpSpecializedILi16EEENS_10bfloat16_"
    "tEEEEEEEEEvNT_6ParamsE";

}  // namespace

TEST_CASE("a name gives the role, the work and the units") {
  // clang-format off
  const std::pair<std::string_view, std::string_view> cases[] = {
    // cuBLAS
    {"ampere_sgemm_128x128_nn", "matrix gemm no"},
    {"ampere_fp16_sgemm_fp16_64x64_tn", "matrix gemm no"},
    {"turing_fp16_s1688gemm_fp16_256x128_ldg8_f2f_tn", "matrix gemm yes"},
    {"nvjet_sm90_hss_320x128_64x3_1x2_h_bz_coopB_NNT", "matrix gemm yes"},
    {"sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x32_warpgroupsize1x1x1_execute_segment_k_off_kernel__5x_cublas", "matrix gemm yes"},
    {"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma_aligna4_alignc4_execute_kernel__5x_cublas", "matrix gemm no"},
    {"sm80_xmma_gemm_f16f16_f16f32_f32_nn_n_tilesize96x64x32_stage3_warpsize2x2x1_tensor16x8x16_execute_split_k_kernel__5x_cublas", "helper no"},
    {"void gemv2T_kernel_val<int, int, float, float>(cublasGemvParams<float>)", "matrix gemv no"},
    {kGemvx, "matrix gemv no"},
    {"void epilogue::impl::globalKernel<float, float, float, true, true>(int)", "helper no"},
    {"void cublasLt::splitKreduce_kernel<32, 16, int, __half>(cublasSplitKParams<float>)", "helper no"},
    // cuDNN
    {"cudnn_volta_scudnn_winograd_128x128_ldg1_ldg4_relu_tile148t_nt_v1", "matrix conv no"},
    {"_5x_cudnn_volta_s884cudnn_fp16_128x128_ldg8_relu_exp_small_nhwc2nchw_tn_v1", "matrix conv yes"},
    {"void convolve_common_engine_float_NHWC<__nv_bfloat16, __nv_bfloat16, 128>(int)", "matrix conv no"},
    {"void conv2d_c1_k1_nhwc<__half, __half, float>(cudnn::Params)", "matrix depthwise no"},
    {"void cudnn::ops::nchwToNhwcKernel<float, float, float, false>(P)", "helper layout_conversion no"},
    {"void foldedNhwcToNchwKernel<float, float>(int)", "helper layout_conversion no"},
    {"void nhwcToFoldedNhwcKernel<float, float>(int)", "helper no"},
    {"void xmma::implicit_gemm::cuda_reorder_imma_dgrad_filter<32>(void*)", "helper no"},
    {"void RNN_persist_fp<__half, __half, float, (cudnnRNNMode_t)1, true, 256, false>(A)", "matrix rnn yes"},
    {"void RNN_persist_fp<__half, __half, float, (cudnnRNNMode_t)1, (bool)0, (int)256, (bool)1>(A)", "matrix rnn no"},
    {"_Z14RNN_persist_fpI6__halfS0_fL14cudnnRNNMode_t1ELb1ELi256ELb0EEv1A", "matrix rnn yes"},
    {"void RNN_persist_fp<__half, __half, float, 1, 1, 256>(A)", "matrix rnn ?"},
    {"cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7_64x128x64_4x1x1_cga1x1x1_kernel0_0", "matrix attention yes"},
    // CUTLASS
    {kMangledWrapper, "matrix gemm yes"},
    {kMangledGuard, "matrix gemm yes"},
    {"void Kernel2<cutlass_80_simt_sgemm_128x128_8x4_nn_align1>(T1::Params)", "matrix gemm no"},
    {"void cutlass::Kernel<cutlass::gemm::kernel::Gemm<cutlass::gemm::warp::MmaSimt<float>>>(P)", "matrix gemm no"},
    {"void cutlass::Kernel<cutlass::reduction::kernel::ReduceSplitK<cutlass::MatrixShape<4, 128>>>(P)", "helper no"},
    {"void cutlass::device_kernel<Mine<cute::TiledMMA<cute::MMA_Atom<X>>>>(P)", "unknown ?"},
    {"Kernel2", "unknown ?"},
    // Attention
    {"void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64, 128, 128, 4, cutlass::half_t>>(P)", "matrix attention yes"},
    {"void flash::flash_fwd_splitkv_combine_kernel<Flash_fwd_kernel_traits<64>, 4>(P)", "helper attention no"},
    {"void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<A, B>>>(P)", "matrix attention yes"},
    {"void cutlass::device_kernel<flash::FlashAttnBwdPreprocess<cute::TiledMMA<A>>>(P)", "helper attention no"},
    {"fmha_cutlassF_f32_aligned_64x128_rf_sm80(PyTorchMemEffAttention::AttentionKernel<float>::Params)", "matrix attention yes"},
    {"fmha_cutlassF_f32_aligned_64x64_rf_sm75(PyTorchMemEffAttention::AttentionKernel<float>::Params)", "matrix attention no"},
    {"void flashinfer::BatchPrefillWithPagedKVCacheKernel<T, P>(P)", "matrix attention yes"},
    {"void flashinfer::BatchDecodeWithPagedKVCacheKernel<T, P>(P)", "matrix gemv no"},
    {"void flashinfer::PersistentVariableLengthMergeStatesKernel<8, 16>(P)", "helper attention no"},
    {"void vllm::reshape_and_cache_flash_kernel<__nv_bfloat16>(P)", "other no"},
    // Triton
    {"triton_poi_fused__scaled_dot_product_efficient_attention_15", "other no"},
    {"triton_per_fused_add_convolution_native_layer_norm_22", "other no"},
    {"triton_tem_fused_relu_31", "matrix gemm ?"},
    {"triton_tem_fused_convolution_41", "matrix conv ?"},
    {"triton__0d1d2d3d", "unknown ?"},
    {"fused_moe_kernel", "matrix gemm ?"},
    {"_attn_fwd", "matrix attention ?"},
    // ggml and other inference engines
    {"void mul_mat_vec_q<(ggml_type)12, 1>(void const*)", "matrix gemv no"},
    {"void mul_mat_q<(ggml_type)12, 128, false>(char const*)", "matrix gemm ?"},
    {"void mul_mat_q_stream_k_fixup<(ggml_type)12, 128, false>(int const*)", "helper no"},
    {"void flash_attn_ext_f16<128, 128, 8, 8, false>(char const*)", "matrix attention yes"},
    {"void flash_attn_vec_ext_f16<128, 1>(char const*)", "matrix gemv no"},
    {"void marlin::Marlin<__half, 256, 1, 8, 8>(int4 const*)", "matrix gemm yes"},
    {"void marlin::gptq_marlin_repack_kernel<256, 4>(unsigned const*)", "helper no"},
    // DeepSeek: DeepGEMM, FlashMLA and DeepEP, as released and as its own traces name them
    {"void dpsk::gemm::fp8_gemm_kernel<4096u, 7168u, 128u, (dpsk::gemm::GemmType)1>(__nv_bfloat16*)", "matrix gemm yes"},
    {"void cutlass::device_kernel<dpsk::grouped_gemm::cuda::fp8_ptp128c::GemmKernel>(P)", "matrix gemm yes"},
    {"void deep_gemm::fp8_wgrad_gemm_kernel<4096u, 7168u>(P)", "matrix gemm yes"},
    {"void deep_gemm::sm90_tf32_hc_prenorm_gemm_impl<24u, 16384u>(P)", "matrix gemm yes"},
    {"void deep_gemm::sm100_fp8_fp4_mega_moe_impl<24u>(P)", "matrix gemm yes"},
    {"void deep_gemm::sm90_fp8_paged_mqa_logits<1u, 32u>(P)", "matrix attention yes"},
    {"void deep_gemm::smxx_paged_mqa_logits_metadata<32u>(P)", "helper no"},
    {"void deep_gemm::transpose_and_pack_fp32_into_ue8m0<512u>(P)", "other no"},
    {"fp8_gemm_kernel", "matrix gemm ?"},
    {"void flash::compute_attn_ws<Flash_fwd_kernel_traits<192, false, cutlass::bfloat16_t>, true>(P)", "matrix attention yes"},
    {"void flash::flash_fwd_splitkv_mla_kernel<Flash_fwd_kernel_traits_mla<576, 64>, true>(P)", "matrix attention yes"},
    {"void flash::flash_fwd_splitkv_mla_combine_kernel<cutlass::bfloat16_t, float>(P)", "helper attention no"},
    {"void sm90::fwd::sparse_attn_fwd_kernel<sm90::fwd::KernelTemplate<512, true>>(P)", "matrix attention yes"},
    {"get_mla_metadata_kernel(Mla_metadata_params)", "helper attention no"},
    {"void dpsk::ep::internode::dispatch_ll<true, 3, 10, 7168>(void*)", "other collective no"},
    {"void deep_ep::internode::combine<false, 4, __nv_bfloat16>(int4*)", "other collective no"},
    // FlashAttention 4, and other kernels in CuTe DSL
    {"kernel_cutlass_kernel_flash_attncuteflash_fwd_sm100FlashAttentionForwardSm100_object_at__tensor0000o111012_0", "matrix attention yes"},
    {"kernel_cutlass_kernel_flash_attncuteflash_bwd_preprocessFlashAttentionBackwardPreprocess_object_at__0", "helper attention no"},
    {"kernel_cutlass_kernel_flashinfergemmkernelsdense_blockscaled_gemm_sm100Sm100BlockScaledPersistentDenseGemmKernel_object_0", "matrix gemm yes"},
    {"kernel_cutlass_kernel_flashinferquantizationkernelsmxfp8_quantizeMXFP8QuantizeSwizzledKernel_object_at__0", "other no"},
    {"kernel_cutlass_device_kernel_tensorptrbf16gmemalign16o9616512div85121_0", "unknown ?"},
    // vLLM, SGLang, TensorRT-LLM and Transformer Engine
    {"void marlin_moe_wna16::Marlin<1125899906909960l, 128>(int4 const*)", "matrix gemm yes"},
    {"void cutlass::device_kernel<cutlass::gemm::kernel::GemmUniversal<S, machete::MacheteCollectiveMma<A>>>(P)", "matrix gemm yes"},
    {"void vllm::gptq::gemm_half_q_half_gptq_4bit_kernel<true, 1>(__half const*)", "matrix gemm no"},
    {"void fused_a_gemm_kernel<1, 2112, 7168, 16>(__nv_bfloat16*)", "matrix gemm yes"},
    {"void router_gemm_kernel<__nv_bfloat16, 128, 8>(float*)", "matrix gemv no"},
    {"_w8a8_block_fp8_matmul", "matrix gemm yes"},
    {"_matmul_ogs_NNT_bf16xbf16xmxfp4_16x256x128x1_swiglu", "matrix gemm yes"},
    {"_finalize_matmul_scatter_bf16", "helper no"},
    {"_fwd_kernel_ep_scatter_2", "other no"},
    {"_fwd_grouped_kernel_stage1", "unknown ?"},
    {"recompute_w_u_fwd_kernel", "matrix attention ?"},
    {"bmm_MxE4m3_MxE2m1MxE4m3_Fp32_Ab32_Bb32_Cb32_t128x32x256_s5_et128x32_m256x32x32_c2x1x1_rM_TN", "matrix gemm yes"},
    {"void tensorrt_llm::kernels::cuda_core_gemm::cudaCoreGemm<__nv_fp8_e4m3, half, 1>(P)", "matrix gemm no"},
    {"void tensorrt_llm::kernels::weight_only::kernel<tensorrt_llm::kernels::weight_only::KernelDetails<A>>(P)", "matrix gemv no"},
    {"void tensorrt_llm::kernels::cutlass_kernels::doActivationKernel<__nv_fp8_e4m3>(P)", "other no"},
    {"void transformer_engine::normalization::ln_fwd_tuned_kernel<Kernel_traits<float>>(P)", "other no"},
    {"void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*)", "other collective no"},
    {"void flashinfer::trtllm_mnnvl_allreduce::twoshotAllreduceKernel<4, __nv_bfloat16>(P)", "other collective no"},
    {"gemm_reduce_scatter_kernel", "matrix gemm ?"},
    // Truncated, as tables print them
    {"std::enable_if<!(false), void>::type internal::gemvx...", "matrix gemv no"},
    {"void cutlass::Kernel2<cutlass_80_wmma_tensorop_bf16_...", "matrix yes"},
    {"void cutlass::device_kernel<flash::enable_sm90_or_la...", "matrix attention yes"},
    {"_ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUniv...", "matrix gemm ?"},
    {"void at::native::(anonymous namespace)::CatArrayBatc...", "other no"},
    {"void tensorrt_llm::kernels::(anonymous namespace)::f...", "unknown ?"},
    {"my_very_long_fused_kernel_that_does_a_norm_and_then_...", "unknown ?"},
    // A user's own
    {"matmul_kernel(const float *, const float *, float *, int)", "matrix gemm ?"},
    {"compute_gemm(__half const*, __half const*, float*)", "matrix gemm ?"},
    {"hgemm_kernel(__half*)", "matrix gemm ?"},
    {"void MatrixMulCUDA<32>(float*)", "matrix gemm ?"},
    {"gemm_split_k_kernel", "matrix gemm ?"},
    {"void mmq_iq_experts_kernel<(int)128, (bool)1>(const int *)", "matrix gemm ?"},
    {"moe_gate_up_gelu8", "unknown ?"},
    {"symm_mem_barrier_kernel", "other no"},
    {"simple_wmma_gemm(__half*, __half*, float*)", "matrix gemm yes"},
    // A substring is not a parse, and neither a namespace nor a functor does the work.
    {"void fbgemm_gpu::permute_2D_data_kernel<false, int, int>(int)", "other no"},
    {"void at::native::elementwise_kernel<128, 2, at::native::addmm_out_cuda(at::Tensor&)::{lambda()#1}>(int)", "other no"},
    {"_ZN2at6native39_GLOBAL__N__1a2b3c4d_7_gemm_cu_0123abcd11fill_kernelIfEEvPT_", "other no"},
    {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "other collective no"},
    {"void <unnamed>::softmax_warp_forward<float, float, (int)7>(T2 *)", "other softmax no"},
    {"void at::native::im2col_kernel<float>(long)", "helper unfolding no"},
    {"", "unknown ?"},
  };
  // clang-format on
  for (const auto& [name, expected] : cases) {
    CAPTURE(name);
    CHECK(reading_of(name) == expected);
  }
}

TEST_CASE("a name gives its operands") {
  using enum DataType;
  struct Case {
    std::string_view name;
    DataType input, output;
    bool tf32;
    int generation, alignment;
  };
  // clang-format off
  const Case cases[] = {
    {"volta_sgemm_128x32_nn", fp32, fp32, false, 70, 0},
    {"volta_s884gemm_128x128_ldg8_f2f_nn", fp32, fp32, false, 70, 0},
    {"ampere_s16816gemm_bf16_128x128_ldg8_stages_32x5_tn", bf16, fp32, false, 80, 0},
    {"ampere_h16816gemm_128x64_ldg8_nn", fp16, fp16, false, 80, 0},
    {"ampere_gcgemm_64x64_nt", complex64, complex64, false, 80, 0},
    {kMangledWrapper, fp32, fp32, true, 80, 1},
    {"cutlass_75_tensorop_bf16_s1688gemm_bf16_128x64_tn_align1", bf16, bf16, false, 75, 1},
    {"cutlass_80_tensorop_s1688bf16gemm_64x64_16x6_nn_align4", fp32, fp32, false, 80, 4},
    {"cutlass_80_tensorop_d884gemm_64x32_16x4_nn_align1", fp64, fp64, false, 80, 1},
    {"cutlass3x_sm100_tensorop_s64x256x32gemm_f8_f8_f32_f16_f16_64x256x128_1x1x1_0_tnn_align4_1sm", fp8_e4m3, fp16, false, 100, 4},
    {"sm90_xmma_gemm_e4m3bf16_e4m3f32_f32_tn_n_tilesize128x128x128_warpgroupsize1x1x1_execute_kernel", fp8_e4m3, bf16, false, 90, 0},
    {"sm80_xmma_fprop_implicit_gemm_indexed_tf32f32_tf32f32_f32_nhwckrsc_nchw_tensor16x8x8_alignc4", fp32, fp32, true, 80, 0},
    {"nvjet_tst_192x8_64x8_4x1_v_bz_TNT", bf16, bf16, false, 0, 0},
    {"nvjet_sm90_hss_320x128_64x3_1x2_h_bz_coopB_NNT", fp16, fp32, false, 90, 0},
    {"bmm_Bfloat16_MxE2m1MxE4m3_Fp32_t128x16x256u2_s3_m128x16x32_cga1x1x1_16dp256b", fp4_e2m1, bf16, false, 0, 0},
    {"magma_sgemmEx_kernel<float, __nv_bfloat16, ...>", bf16, unknown, false, 0, 0},
    {"_Z23implicit_convolve_sgemmI6__halfS0_Li1024ELi5EEviiiPKT_", fp16, unknown, false, 0, 0},
    {"void xmma::gemm::kernel<xmma::implicit_gemm::fprop::Kernel_traits<xmma::Ampere_hmma_fp32_traits>>(P)", fp16, unknown, false, 80, 0},
    {"cutlass_80_tensorop_s1688gemm_128x128_16x4_nt_align1...", fp32, fp32, true, 80, 0},
    {"void deep_gemm::sm90_fp8_gemm_1d2d_impl<0u, 2112u>(P)", fp8_e4m3, unknown, false, 90, 0},
    {kGemvx, fp16, unknown, false, 0, 0},
    {kMangledGuard, bf16, unknown, false, 90, 0},
  };
  // clang-format on
  for (const Case& expected : cases) {
    CAPTURE(expected.name);
    const KernelName name = parse_kernel_name(expected.name);
    CHECK(name_of(name.input) == name_of(expected.input));
    CHECK(name_of(name.output) == name_of(expected.output));
    CHECK(name.tf32 == expected.tf32);
    CHECK(name.generation == expected.generation);
    CHECK(name.alignment == expected.alignment);
  }
}

TEST_CASE("a flash kernel's template arguments give its mask and its type") {
  const auto second = [](std::string_view kernel, std::string_view flags) {
    return formatted(
        "void pytorch_flash::{}<Flash_fwd_kernel_traits<64, 128, 128, 4, true, true, cutlass::half_t, "
        "Flash_kernel_traits<64, 128, 128, 4, cutlass::half_t> >, {}>(P)",
        kernel, flags);
  };
  const auto third = [](std::string_view flags) {
    return formatted(
        "void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<flash::"
        "CollectiveMainloopFwdSm90<2, cute::tuple<cute::C<1>>, 128, cutlass::half_t, float, "
        "cutlass::arch::Sm90, {}>>>>(P)",
        flags);
  };
  const std::pair<std::string, bool> cases[] = {
      {second("flash_fwd_kernel", "false, true, false"), true},
      {second("flash_fwd_kernel", "(bool)0, (bool)1, (bool)0"), true},
      {second("flash_fwd_kernel", "true, false, true"), false},
      {second("flash_fwd_splitkv_kernel", "true, false"), true},
      {second("flash_fwd_splitkv_kernel", "false, true"), false},
      {second("flash_bwd_dq_dk_dv_loop_seqk_parallel_kernel", "false, true, false"), true},
      {second("flash_bwd_dq_dk_dv_loop_seqk_parallel_kernel", "true, false, true"), false},
      {third("true, false"), true},
      {third("false, true"), false},
      {"_ZN13pytorch_flash16flash_fwd_kernelI23Flash_fwd_kernel_"
       "traitsILi64ELi128ELi128ELi4ELb0ELb0EN7cutlass6half_tE"
       "19Flash_kernel_traitsILi64ELi128ELi128ELi4ES3_EELb0ELb1ELb0ELb0ELb1ELb1ELb0ELb0EEEvNS_16Flash_fwd_"
       "paramsE",
       true},
      {"fmhaSm100fKernel_QkvFp16OFp16H64PagedKvCausalP64VarSeqQ128Kv128PersistentContext", true},
      {"fmhaSm100fKernel_QkvFp16OFp16H64PagedKvSlidingOrChunkedCausalP64VarSeqQ8Kv128", false},
      {"kernel_cutlass_kernel_flash_attncuteflash_fwd_sm120FlashAttentionForwardSm120_object_at__"
       "tensorptrf16gmem_0",
       false},
  };
  for (const auto& [text, causal] : cases) {
    CAPTURE(text);
    CHECK(parse_kernel_name(text).causal == causal);
    CHECK(parse_kernel_name(text).input == DataType::fp16);
  }
  CHECK(!parse_kernel_name("_causal_conv1d_fwd_kernel").causal);
}

TEST_CASE("a name gives its library") {
  CHECK(parse_kernel_name(kGemvx).origin == KernelOrigin::cublas);
  CHECK(parse_kernel_name("void epilogue::impl::globalKernel<float>(int)").origin == KernelOrigin::cublas);
  CHECK(parse_kernel_name("volta_scudnn_128x64_relu_small_nn_v1").origin == KernelOrigin::cudnn);
  CHECK(parse_kernel_name("void at::native::im2col_kernel<float>(long)").origin == KernelOrigin::pytorch);
  CHECK(parse_kernel_name("void mul_mat_q<(ggml_type)12, 128>(char const*)").origin == KernelOrigin::ggml);
  CHECK(parse_kernel_name("ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWork*)").origin ==
        KernelOrigin::nccl);
  CHECK(parse_kernel_name("my_kernel").origin == KernelOrigin::unknown);
}

TEST_CASE("a name that is cut short never turns a Tensor Core kernel into a miss") {
  for (const std::string& whole :
       {std::string(kMangledWrapper), demangled(kMangledWrapper), std::string(kMangledGuard)}) {
    for (std::size_t length = 0; length <= whole.size(); ++length) {
      const std::string part = whole.substr(0, length);
      CAPTURE(part);
      const KernelName name = parse_kernel_name(part);
      CHECK((name.role != KernelRole::matrix || name.tensor_core != false));
      CHECK(short_kernel_name(part, 40).size() <= 40);
    }
  }
}

TEST_CASE("a name may be very long, or deeply nested") {
  std::string mangled(kMangledGuard);
  mangled.insert(mangled.find("iii"), 6000, 'i');
  CHECK(reading_of(mangled) == "matrix gemm yes");
  CHECK(short_kernel_name(mangled, 80).ends_with("GemmUniversal"));
  CHECK(reading_of("void copy_kernel" + std::string(1'000'000, '<')) == "other no");
  CHECK(reading_of("_Z4copy" + std::string(1'000'000, 'I')) == "other no");
  CHECK(reading_of("_Z99999999999999999999999x") == "unknown ?");
}

TEST_CASE("a short name keeps what tells kernels apart") {
  CHECK(short_kernel_name(kMangledWrapper, 80) == "cutlass_80_tensorop_s1688gemm_128x128_16x4_nt_align1");
  CHECK(short_kernel_name("_Z9my_kernelIfEvPT_", 80) == "my_kernel<float>");
  CHECK(short_kernel_name("void at::native::(anonymous namespace)::fill<float>(int)", 80) ==
        "at::native::fill<float>");
  CHECK(short_kernel_name("void a_long::chain_of::namespaces::fill(int)", 20) == "fill");
  CHECK(short_kernel_name("fusion.12", 80) == "fusion.12");
}

TEST_CASE("the tools' spellings of a kernel have one identity") {
  const KernelIdentity kineto = kernel_identity(
      "void ns::(anonymous namespace)::scale<ns::Half, 128ul, true, (Mode)2>(ns::Half const*)");
  CHECK(kernel_identity(
            "void ns::<unnamed>::scale<ns::Half, (unsigned long)128, (bool)1, (Mode)2>(const T1 *)") ==
        kineto);
  CHECK(kernel_identity("void unnamed>::scale<Half, 128, 1, 2>(const T1 *)") == kineto);
  CHECK(kernel_identity("void scale<Half, 128, 0, 2>(const T1 *)") != kineto);
  CHECK(kernel_identity("void scale<float, 128, 1, 2>(const T1 *)") != kineto);
  CHECK(kernel_identity(kMangledWrapper) ==
        kernel_identity("void Kernel2<cutlass_80_tensorop_s1688gemm_128x128_16x4_nt_align1>(Params)"));
}
