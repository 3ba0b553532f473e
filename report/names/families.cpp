#include "report/names/families.hpp"

namespace tcwatch::names {
namespace {

using Role = KernelRole;
using Work = KernelWork;
using Origin = KernelOrigin;

// Words that name the instructions a kernel uses, in its title or its template arguments.
constexpr std::string_view kTensorCoreMarks =
    "tensorop bstensorop sptensorop tensor_op wmma [hidqb]mma [hiqb]gmma gmma wgmma umma tcgen05 mma_atom "
    "warpgroupsize#x#x# tensor#x#x# sptensor#x#x# m#n#k# [shidcz]884* [shidcz]1688* [shidcz]16816* "
    "[shi]16832* i8816* i8832* i16864* [shi]161616* gz884* mma_f16 mma_sync hmma# "
    "mainloop_sm#_tma mainloop_sm#_array machete_collective_mma";
constexpr std::string_view kCudaCoreMarks =
    "simt ffma ffma2 dfma hfma hfma2 idp4a dp4a universal_fma thread_multiply_add cuda_core";

// Words for each kind of work, which say nothing of the units that do it.
constexpr std::string_view kAttention = "attention attn fmha sdpa mha mla flash_fwd flash_bwd";
constexpr std::string_view kConvolution =
    "*fprop *dgrad *wgrad conv conv#d conv#x# convolution implicit_gemm winograd [shi]#*cudnn";
constexpr std::string_view kProduct =
    "gemm gemm#* [shidcz]#*gemm g[cz]#gemm *gemm_kernel tinygemm matmul mat_mul mul_mat mm bmm addmm baddbmm "
    "marlin matmult matrix_mul* matrixmul* einsum contraction sgmv bgmv lora_expand lora_shrink "
    "fused_moe_kernel mmq";
constexpr std::string_view kBlasProduct = "[sdczhi]gemm [sdcz]gemm#x# g[cz]gemm [cz]gemm3m";
constexpr std::string_view kOtherLevel3 =
    "[sdcz]trmm trmm trmm# syrk syr2k herk herkx her2k xmma_symm xmma_hemm syhemm syherk";

// Words of helper kernels, which are often named after the product that they prepare or finish.
constexpr std::string_view kHelperWords =
    "^set ^setup ^create ^build ^correct ^finalize ^get ^init ^print ^prepare ^publish ^convert ^copy "
    "^permute offsets ^concat ^append ^matrix_to "
    "reorder repack prepack set_device metadata helper combine join merge fixup preprocess postprocess dbias "
    "stats reverse mask_to v2_reduce emu_epilogue dot_do_o convert_dq convert_dkv clear_dkvaccum reduce_head";

constexpr std::string_view kCollectives =
    "all_reduce allreduce all_gather allgather reduce_scatter reducescatter all_to_all alltoall a2a "
    "cross_device_reduce ^nvshmem* ^userbuffers ^kuserbuffers";

// The units that a family uses, when its name has none of the marks above.
enum class Units : std::uint8_t { undecided, tensor_cores, cuda_cores, by_first_flag };

struct Family {
  std::string_view title;
  Role role;
  Work work = Work::unknown;
  Units units = Units::undecided;
  std::string_view with = {};       // what the title must hold as well
  Origin origin = Origin::unknown;  // where the row is only for one library's kernels
};

using enum Units;

// The first row that matches decides, so a row stands above those whose words it may also hold.
constexpr Family kFamilies[] = {
    // Generated code is named after the operators around it, whatever it does itself.
    {"^triton_poi ^triton_red ^triton_per ^triton_for ^triton_spl", Role::other},
    {"^triton_tem", Role::matrix, Work::attention, undecided, kAttention},
    {"^triton_tem", Role::matrix, Work::conv, undecided, kConvolution},
    {"^triton_tem", Role::matrix, Work::gemm},
    {"reshape_and_cache transform_bias_rescale_qkv elementwise_kernel mla_rope ep_scatter ep_gather "
     "^fused_recurrent ^chunk_cumsum",
     Role::other},
    {"^nccl*", Role::other, Work::collective},
    // A dry run names these after the library's function.
    {"^cusolver ^cublas_*trsm ^cublas_*getr[fsi] ^cublas_*geqrf ^cublas_*gels", Role::other, Work::solver},
    {"*", Role::other, Work::collective, undecided, {}, Origin::deep_ep},

    // All of DeepGEMM's products are written for Tensor Cores.
    {"metadata pre_dispatch split_k_reduce", Role::helper, Work::unknown, undecided, {}, Origin::deep_gemm},
    {"mqa_logits", Role::matrix, Work::attention, tensor_cores, {}, Origin::deep_gemm},
    {"gemm mega einsum", Role::matrix, Work::gemm, tensor_cores, {}, Origin::deep_gemm},

    // These helpers carry their parent's whole name.
    {"execute_split_k execute_helper kernel_split_k$ ^split_k_kernel implicit_gemm_split_k "
     "segment_k_reduction",
     Role::helper},

    // NVIDIA's generated names, whose options can hold any word.
    {"[shi]cudnn", Role::matrix, Work::conv, cuda_cores},
    {"[shi]#*cudnn [shidcz]#*fprop [shidcz]#*grad xmma_fprop xmma_dgrad xmma_wgrad", Role::matrix,
     Work::conv},
    {"[shidcz]#*gemm g[cz]#gemm xmma_gemm", Role::matrix, Work::gemm},
    {"^nvjet", Role::matrix, Work::gemm, tensor_cores},
    {"^bmm ^gemm", Role::matrix, Work::gemm, tensor_cores, "t#x#x#*"},
    {"^fmha_sm#* ^fmha_v2 sdpa_sm#", Role::matrix, Work::attention, tensor_cores},

    // Other helpers.
    {"nchw_to_nhwc* nhwc_to_nchw* ^nchw2nhwc ^nhwc2nchw nchw_to_folded_nhwc tensor_transform_generic",
     Role::helper, Work::layout_conversion},
    {"^im2col* ^col2im* ^vol2col* ^col2vol ^vol2im im2col*_kernel col2im*_kernel", Role::helper,
     Work::unfolding},
    {"split_kreduce splitk_reduce split_k_reduce reduce_split_k split_k_reduction ^global_kernel "
     "^scal_kernel transpose_read_write unfused_epilogue ^complex_epilogue batched_ptrs ^max_scale_pack",
     Role::helper},
    {"compute_offsets compute_b_offsets helper_stage add_padding convert_tensor scale_packed_tensor "
     "init_device_workspace generate_winograd winograd_forward winograd_wgrad ^fft#d ^vector_fft "
     "^regular_fft ^region_transform to_folded ^folded ^flip_filter",
     Role::helper},
    {"element_wise_[fb]p* elem_wise_rn rnn_handle rnn_skip rnn_input rnn_output persist_rnn_add",
     Role::helper, Work::rnn},
    {"merge_states contract_dbias convert_dq dot_do_o qkv_tma_setup mla_reduction fmha_reduction "
     "bwd_sum_od_o fmha_kernel_bwd_convert ^fwd_kernel_stage2 ^reduce_segments",
     Role::helper, Work::attention},
    {kHelperWords, Role::helper, Work::attention, undecided, kAttention},
    {kHelperWords, Role::helper, Work::unknown, undecided, kConvolution},
    {kHelperWords, Role::helper, Work::unknown, undecided, kProduct},
    {kHelperWords, Role::helper, Work::unknown, undecided, kTensorCoreMarks},
    {"gemv_array ^apply_gemm_bias ^apply_batched_gemm_bias", Role::helper},

    // Attention. The memory-efficient kernels have no TF32 to use before Ampere.
    {"fmha_cutlass", Role::matrix, Work::attention, cuda_cores, "sm50*"},
    {"fmha_cutlass_[fb]_f32", Role::matrix, Work::attention, cuda_cores, "sm70* sm75*"},
    {"decode_with", Role::matrix, Work::attention, undecided, "mla"},
    // With one query, as in decoding, its products are those of a matrix and a vector.
    {"decode_with flash_attn_vec flash_attn_ext_vec paged_attention_v# masked_multihead_attention",
     Role::matrix, Work::gemv, cuda_cores},
    {"flash_attn_tile", Role::matrix, Work::attention, cuda_cores},
    {"flash_fwd flash_bwd flash_attn_fwd flash_attn_bwd flash_attn_ext_f16 fmha_cutlass fmha_fwd fmha_bwd "
     "fmha_fprop fmha_dgrad flash_fprop flash_bprop prefill_with mla_paged_attention ^kernel_mha ^matmul_dq "
     "attention_*ward_sm# ^flash_enable_sm# compute_attn_ws ^compute_dqkv ^sparse_attn_fwd sm#_fmha "
     "blackwell_fused_multi_head_attention ^pod_with ^qk_int*_sv attend_ker",
     Role::matrix, Work::attention, tensor_cores},
    {"^sparse_mla ^persistent_kernel_template",
     Role::matrix,
     Work::attention,
     tensor_cores,
     {},
     Origin::flashinfer},
    {"softmax_warp", Role::other, Work::softmax},
    {kAttention, Role::matrix, Work::attention},
    // Linear attention and Mamba 2, in Triton.
    {"^chunk ^recompute_w_u ^prepare_wy", Role::matrix, Work::attention, undecided, "fwd bwd"},
    {"^solve_tril ^merge_#x#_to_#x#_inverse", Role::matrix, Work::attention},

    // Convolutions.
    {"depthwise* conv_depthw* *#d_c1_k1 causal_conv1d ssm_conv conv#d_dw", Role::matrix, Work::depthwise,
     cuda_cores},
    {"first_layer ^dgrad_#d ^dgrad_#x#_stride", Role::matrix, Work::conv, tensor_cores},
    {"convolve dgrad_engine [dw]grad_alg# [dw]grad#d grouped_direct convolution_sm5x kernel_dgrad_#d "
     "pointwise_mult_and_sum",
     Role::matrix, Work::conv, cuda_cores},
    {kConvolution, Role::matrix, Work::conv},

    // cuDNN's recurrent kernels.
    {"^rnn_persist", Role::matrix, Work::rnn, by_first_flag},
    {"^rnn_block_persist", Role::matrix, Work::rnn, cuda_cores},
    {"^volta_lstm ^ampere_lstm", Role::matrix, Work::rnn, tensor_cores},

    // Products.
    {"gemv* [sdczh]gemv* gemmk1 mul_mat_vec *matvec mmvq ^dot_kernel ^kgemm_4bit_inference ^symv ^syhemv* "
     "^gbmv ^trmv weight_only_kernel_details ^router_gemm_kernel",
     Role::matrix, Work::gemv, cuda_cores},
    {"marlin machete ^mul_mat_f$ ^sm#_fp8_gemm_1d#d ^sm#_bf16_gemm_impl cutlass_3x_gemm "
     "^fused_a_gemm ^tinygemm ^gemm_forward_4bit matmul_ogs w8a8_block_*_matmul w8a8_triton",
     Role::matrix, Work::gemm, tensor_cores},
    {"*gemm_sm#* blockscaled_gemm persistent_dense_gemm", Role::matrix, Work::gemm, tensor_cores,
     "^kernel_cutlass"},
    // Anyone may call a kernel `hgemm`: only in NVIDIA's own names does the lack of a tile size decide.
    {kBlasProduct, Role::matrix, Work::gemm, cuda_cores,
     "^maxwell ^volta ^turing ^ampere ^magma ^fermi largek kernel_core ^[sh]gemm_#x#x#_[nt][nt]"},
    {"gemm_sn gemm_kernel#x# batch_gemm_kernel gemm_kernel_nolb int8pack_mm ^gemm_half_q_half "
     "^moe_wna16_gemm",
     Role::matrix, Work::gemm, cuda_cores},
    {kBlasProduct, Role::matrix, Work::gemm},
    {kOtherLevel3, Role::matrix, Work::gemm, cuda_cores},
    {kProduct, Role::matrix, Work::gemm},
    {kTensorCoreMarks, Role::matrix},

    {"softmax soft_max", Role::other, Work::softmax},
    {kCollectives, Role::other, Work::collective},

    // Generic names, which some matrix kernels are known to have.
    {"^kernel$ ^kernel2$ ^device_kernel$ ^main_kernel$ ^kernel_kernel$ ^triton$ ^triton_#d* ^triton_unk "
     "^fwd_kernel ^bwd_kernel ^fwd_*_kernel ^nvfuser_none mma mlp ffn experts_kernel gate_up moe_down* "
     "^fa_decode ^fa_prefill",
     Role::unknown},
    // CuTe DSL names a kernel after its Python class, if it has one.
    {"^kernel_cutlass", Role::other, Work::unknown, undecided, "*norm quantize quant rope topk top_k"},
    {"^kernel_cutlass", Role::unknown},
    // Known from their first word, where a table has cut off the rest.
    {"^batchnorm* ^bn ^pooling* ^generic_transp* ^distribut* ^cub ^at_cuda_detail_cub", Role::other},
};

struct Library {
  std::string_view words;  // in the namespaces or the title
  Origin origin;
};

constexpr Library kLibraries[] = {
    {"^triton", Origin::triton},
    {"^nccl*", Origin::nccl},
    {"deep_ep dpsk_ep hybrid_ep", Origin::deep_ep},
    {"deep_gemm dpsk_gemm dpsk_grouped_gemm", Origin::deep_gemm},
    {"flashinfer", Origin::flashinfer},
    {"cudnn [shi]cudnn [shi]#*cudnn convolve xmma_fprop xmma_dgrad xmma_wgrad implicit_gemm ^dgrad_engine "
     "^[dw]grad_alg# ^rnn_persist ^rnn_block_persist ^volta_lstm ^ampere_lstm",
     Origin::cudnn},
    {"cublas cublaslt ^epilogue_impl ^nvjet xmma_gemm ^magma gemvx ^gemv2 ^gemv_nsp ^gemmk1 ^gemm_sn "
     "^[sdcz]gemm_largek ^gemm_kernel#x# ^batch_gemm_kernel* split_kreduce ^maxwell ^volta ^turing ^ampere "
     "^sm#_xmma",
     Origin::cublas},
    {"tensorrt_llm trtllm ^fmha_sm#* ^fmha_v2 cga#x#x# m#x#x#_c#x#x#", Origin::tensorrt_llm},
    {"fmha_cutlass", Origin::efficient_attention},
    {"^mul_mat ^flash_attn_ext ^flash_attn_vec ^flash_attn_tile ^dequantize_mul_mat", Origin::ggml},
    {"flash_fwd flash_bwd flash_attn_fwd flash_attn_bwd compute_attn_ws attncuteflash",
     Origin::flash_attention},
    {"cutlass cutlass3x", Origin::cutlass},
    {"^at$ ^at_native ^at_cuda", Origin::pytorch},
};

Origin origin_of(const NameWords& words) {
  for (const Library& library : kLibraries) {
    if (words.title.has(library.words) || words.scope.has(library.words)) return library.origin;
  }
  return Origin::unknown;
}

std::optional<bool> uses_tensor_cores(const NameWords& words, Units otherwise) {
  for (const Words* part : {&words.title, &words.arguments}) {
    if (part->has(kTensorCoreMarks)) return true;
    if (part->has(kCudaCoreMarks)) return false;
  }
  // These name their units last, but their types imply them, except for FP64.
  if (words.title_is_truncated && words.title.has("^sm#_xmma") && !words.title.has("depthwise first_layer")) {
    if (words.title.has("f32f32_f* cf32cf32_f* f16f16_f32*")) return false;
    if (words.title.has("f16f16* bf16* *tf32* e#m#* i8i32*")) return true;
    return std::nullopt;
  }
  if (otherwise == tensor_cores || otherwise == cuda_cores) return otherwise == tensor_cores;
  for (std::size_t index = 0; otherwise == by_first_flag && index < words.arguments.size(); ++index) {
    if (words.arguments.matches_at(index, "true false")) return words.arguments[index] == "true";
  }
  return std::nullopt;
}

Family family_of(const NameWords& words, Origin origin) {
  if (words.title.size() == 0) return {.role = Role::unknown};
  for (const Family& family : kFamilies) {
    if (family.origin != Origin::unknown && family.origin != origin) continue;
    if (words.title.has(family.title) && (family.with.empty() || words.title.has(family.with))) return family;
  }
  // The missing words could name a product. PyTorch's own products are named by their first words.
  if (words.title_is_truncated && (origin != Origin::pytorch || words.title.size() < 2))
    return {.role = Role::unknown};
  // Helpers share their template arguments with the kernels that multiply.
  return {.role = words.arguments.has("mma_atom tiled_mma collective_mma mma_tensor_op") ? Role::unknown
                                                                                         : Role::other};
}

}  // namespace

KernelName classify(const NameWords& words) {
  const Origin origin = origin_of(words);
  const Family family = family_of(words, origin);
  KernelName name{.role = family.role, .work = family.work, .origin = origin};
  if (family.role == Role::matrix) {
    name.tensor_core = uses_tensor_cores(words, family.units);
  } else if (family.role != Role::unknown) {
    name.tensor_core = false;
  }
  return name;
}

}  // namespace tcwatch::names
