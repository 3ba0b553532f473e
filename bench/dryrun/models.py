"""Models from their libraries' configurations, at full size unless the title says otherwise."""

import tempfile
from collections.abc import Callable
from typing import Any

import torch
from registry import scenario

GEMM = "gemm:tensor_core"
CONV = "conv:tensor_core"


def train_and_infer(build: Callable[[], Any], loss_of: Callable[[Any], Any]) -> None:
    with torch.device("cuda"):
        model = build()
    optimizer = torch.optim.AdamW(model.parameters())
    with torch.autocast("cuda", torch.float16):
        loss = loss_of(model)
    loss.backward()
    optimizer.step()
    assert any(parameter.grad is not None for parameter in model.parameters())
    model.eval()
    with torch.no_grad(), torch.autocast("cuda", torch.float16):
        assert torch.isfinite(loss_of(model))


def tokens(length: int = 128) -> Any:
    return torch.randint(1, 1000, (4, length)).cuda()


def images(side: int = 224) -> Any:
    return torch.randn(8, 3, side, side).cuda()


def language_model(name: str, **settings: Any) -> Any:
    import transformers

    config = transformers.AutoConfig.for_model(name, **settings)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=config.dtype)


def next_token_loss(model: Any) -> Any:
    ids = tokens()
    return model(ids, attention_mask=torch.ones_like(ids), labels=ids).loss


@scenario("GPT-2", GEMM, "gemm:degraded", capability=80)
def gpt2() -> None:
    train_and_infer(lambda: language_model("gpt2"), next_token_loss)


@scenario("BERT", GEMM)
def bert() -> None:
    from transformers import BertConfig, BertForMaskedLM

    train_and_infer(lambda: BertForMaskedLM(BertConfig()), next_token_loss)


@scenario("Llama-7B", GEMM, capability=80)
def llama() -> None:
    train_and_infer(lambda: language_model("llama", dtype=torch.bfloat16), next_token_loss)


@scenario("Mixtral, two layers", GEMM, "gemm=28672", capability=80)
def mixtral() -> None:
    train_and_infer(lambda: language_model("mixtral", num_hidden_layers=2), next_token_loss)


@scenario("ViT (transformers)", GEMM, "conv")
def vit() -> None:
    from transformers import ViTConfig, ViTForImageClassification

    labels = torch.zeros(8, dtype=torch.long).cuda()
    train_and_infer(
        lambda: ViTForImageClassification(ViTConfig()), lambda model: model(images(), labels=labels).loss
    )


@scenario("ViT (timm)", GEMM, "conv")
def timm_vit() -> None:
    import timm

    train_and_infer(lambda: timm.create_model("vit_base_patch16_224"), lambda model: model(images()).mean())


@scenario("Whisper", GEMM, "conv")
def whisper() -> None:
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    features = torch.randn(4, 80, 3000).cuda()
    train_and_infer(
        lambda: WhisperForConditionalGeneration(WhisperConfig()),
        lambda model: model(features, labels=tokens(32)).loss,
    )


@scenario("ResNet-50 (torchvision)", "conv")
def resnet() -> None:
    import torchvision

    train_and_infer(torchvision.models.resnet50, lambda model: model(images()).mean())


@scenario("Diffusion U-Net (diffusers)", GEMM, "conv")
def unet() -> None:
    from diffusers import DDPMScheduler, UNet2DConditionModel

    latents, text = torch.randn(2, 4, 32, 32).cuda(), torch.randn(2, 77, 1280).cuda()
    steps = torch.randint(1000, (2,), device="cuda")
    noisy = DDPMScheduler().add_noise(latents, torch.randn_like(latents), steps)
    train_and_infer(UNet2DConditionModel, lambda model: model(noisy, steps, text).sample.mean())


@scenario("LSTM and GRU", "rnn")
def recurrent() -> None:
    sequences = torch.randn(32, 16, 128).cuda()
    for build in (
        lambda: torch.nn.LSTM(128, 256, 2, dropout=0.1, bidirectional=True),
        lambda: torch.nn.LSTM(128, 256, 2, proj_size=64),
        lambda: torch.nn.GRU(128, 256, bias=False),
    ):
        train_and_infer(build, lambda model: model(sequences)[0].mean())


@scenario("`generate`: greedy, sampling, beams", "gemm")
def generate() -> None:
    model = language_model("gpt2", n_layer=2).half().cuda().eval()
    prompt = tokens(16)
    for settings in ({}, {"do_sample": True, "top_p": 0.9}, {"num_beams": 2}):
        output = model.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=8, **settings)
        assert len(output) == 4
        assert settings.get("num_beams") or output.shape[1] == 16 + 8, output.shape


def examples() -> list[dict[str, Any]]:
    return [{"input_ids": row, "labels": row} for row in torch.randint(1000, (16, 64))]


@scenario("Hugging Face Trainer", GEMM)
def trainer() -> None:
    from transformers import Trainer, TrainingArguments

    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, max_steps=4, fp16=True, logging_steps=2, save_steps=4, report_to=[]
        )
        job = Trainer(
            language_model("gpt2", n_layer=2), settings, train_dataset=examples(), eval_dataset=examples()
        )
        assert job.train().global_step == 4
        assert "eval_loss" in job.evaluate()


@scenario("LoRA with peft", GEMM, "gemm=16")
def lora() -> None:
    from peft import LoraConfig, get_peft_model

    settings = LoraConfig(r=16, target_modules=["q_proj", "v_proj"], lora_dropout=0.05)
    train_and_infer(
        lambda: get_peft_model(language_model("llama", num_hidden_layers=2), settings), next_token_loss
    )


@scenario("Lightning", GEMM)
def lightning() -> None:
    import lightning

    class Regressor(lightning.LightningModule):
        def __init__(self) -> None:
            super().__init__()
            self.layer = torch.nn.Linear(1024, 1024)

        def training_step(self, batch: Any) -> Any:
            loss = self.layer(batch).square().mean()
            self.log("loss", loss)
            return loss

        def configure_optimizers(self) -> Any:
            return torch.optim.AdamW(self.parameters())

    with tempfile.TemporaryDirectory() as folder:
        job = lightning.Trainer(
            accelerator="gpu", devices=1, precision="16-mixed", max_epochs=2, default_root_dir=folder
        )
        job.fit(Regressor(), torch.utils.data.DataLoader(torch.randn(512, 1024), batch_size=256))
        assert job.global_step == 4


def word_tokenizer() -> Any:
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    words = Tokenizer(
        models.WordLevel({word: i for i, word in enumerate(["<p>", "<e>", *"abcdefgh"])}, "<p>")
    )
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    return PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<p>", eos_token="<e>")


def trl_job(kind: str, rows: list[dict[str, str]], **more: Any) -> None:
    import datasets
    import trl

    with tempfile.TemporaryDirectory() as folder:
        job = getattr(trl, f"{kind}Trainer")(
            language_model("llama", num_hidden_layers=2, hidden_size=1024),
            args=getattr(trl, f"{kind}Config")(folder, max_steps=3, logging_steps=1, report_to=[]),
            train_dataset=datasets.Dataset.from_list(rows),
            processing_class=word_tokenizer(),
            **more,
        )
        assert job.train().global_step == 3


@scenario("TRL: SFT", GEMM, capability=80)
def trl_sft() -> None:
    trl_job("SFT", [{"text": "a b c d " * (20 + i)} for i in range(32)])


@scenario("TRL: DPO", GEMM, capability=80)
def trl_dpo() -> None:
    rows = [{"prompt": "a b " * 20, "chosen": " c d" * (9 + i), "rejected": " e" * 30} for i in range(32)]
    trl_job("DPO", rows, ref_model=language_model("llama", num_hidden_layers=2, hidden_size=1024))


@scenario("YOLO (ultralytics)", "conv")
def yolo() -> None:
    from ultralytics.cfg import get_cfg
    from ultralytics.nn.tasks import DetectionModel

    batch = {
        "img": images(320),
        "batch_idx": torch.arange(16.0).cuda() // 2,
        "cls": torch.zeros(16, 1).cuda(),
        "bboxes": torch.tensor([[0.5, 0.5, 0.3, 0.3]] * 16).cuda(),
    }
    model = DetectionModel("yolo11n.yaml", verbose=False).cuda()
    model.args = get_cfg()
    train_and_infer(lambda: model, lambda model: model(batch)[0].sum())


@scenario("Mask R-CNN, RetinaNet, FCOS and SSD (torchvision)", "conv")
def detectors() -> None:
    from torchvision.models import detection

    target = {
        "boxes": torch.tensor([[10.0, 20, 150, 200], [50, 60, 120, 90]]).cuda(),
        "labels": torch.tensor([1, 2]).cuda(),
        "masks": torch.ones(2, 224, 224, dtype=torch.uint8).cuda(),
    }
    for name in ("maskrcnn_resnet50_fpn", "retinanet_resnet50_fpn", "fcos_resnet50_fpn", "ssd300_vgg16"):
        model = getattr(detection, name)(weights_backbone=None).cuda()
        torch.stack(list(model(list(images()[:2]), [target] * 2).values())).sum().backward()
        assert len(model.eval()(list(images()[:2]))) == 2


@scenario("Qwen2.5-VL, two layers", GEMM, "conv", capability=80)
def qwen_vl() -> None:
    from transformers import Qwen2_5_VLConfig, Qwen2_5_VLForConditionalGeneration

    rope = {"rope_type": "default", "mrope_section": [16, 24, 24], "rope_theta": 1e6}
    text = {"num_hidden_layers": 2, "hidden_size": 2048, "num_attention_heads": 16, "rope_parameters": rope}
    config = Qwen2_5_VLConfig(
        text_config=text, vision_config={"depth": 2, "hidden_size": 1280, "out_hidden_size": 2048}
    )
    ids = torch.tensor(
        [[config.vision_start_token_id, *[config.image_token_id] * 256, *range(100, 163)]]
    ).cuda()
    inputs = {
        "pixel_values": torch.randn(1024, 1176).cuda(),
        "image_grid_thw": torch.tensor([[1, 32, 32]]).cuda(),
        "mm_token_type_ids": (ids == config.image_token_id).int(),
    }
    train_and_infer(
        lambda: Qwen2_5_VLForConditionalGeneration(config),
        lambda model: model(ids, labels=ids, **inputs).loss,
    )


@scenario("ONNX Runtime", "gemm=512")
def onnx_runtime() -> None:
    import onnx
    import onnxruntime

    values = torch.zeros(512, 512).half().numpy()
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 19]> g (float16[512, 512] x) => (float16[512, 512] y) {'
        "h = MatMul(x, x) y = Relu(h) }"
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CUDAExecutionProvider"])
    session.run(None, {"x": values})
