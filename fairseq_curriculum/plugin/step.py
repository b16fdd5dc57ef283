"""Takes the waste out of a training step, and leaves its arithmetic as it is.

A small Transformer on a GPU waits for kernel launches, and for each value that the host reads.
Only fairseq's own classes are changed, and only the instances that one trainer holds.
"""

from functools import partial
from typing import Any

import torch
from fairseq.criterions.cross_entropy import CrossEntropyCriterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.models.transformer import TransformerModel
from fairseq.optim import FP16Optimizer
from fairseq.optim.adam import Adam
from torch import Tensor, nn

from fairseq_compat.torch_fixes import FAST_PATH_COPIES, encoder_layers
from fairseq_curriculum.plugin.optimizers import ForeachAdam

_LOSSES = ("loss", "nll_loss")


def trim_model(trainer: Any) -> None:
    """Trims the forward and backward pass. It must precede the optimizer and any DDP wrapper."""
    model, criterion = trainer.get_model(), trainer.get_criterion()
    for layer in encoder_layers(model).values():
        _drop_copies(layer)
    if type(model) is not TransformerModel or model.cfg.quant_noise.pq:
        return
    # The decoder reads this only to skip asking the device whether a batch has padding.
    model.decoder.cross_self_attention = True
    for module in model.decoder.modules():
        if getattr(module, "encoder_decoder_attention", False) and not module.use_xformers:
            module.register_forward_pre_hook(_use_fused_attention, with_kwargs=True)
    if (
        type(criterion) in (CrossEntropyCriterion, LabelSmoothedCrossEntropyCriterion)
        and not getattr(criterion, "ignore_prefix_size", 0)
        and model.decoder.adaptive_softmax is None
    ):
        criterion.compute_loss = partial(_compute_loss, criterion)
        trainer._reduce_and_log_stats = partial(_log_from_host, trainer._reduce_and_log_stats)


def _drop_copies(layer: nn.Module) -> None:
    """Removes an encoder layer's untrained second weights, which fairseq remakes on loading."""
    layer.can_use_fastpath = False
    for name in FAST_PATH_COPIES:
        setattr(layer, name, None)
    layer.register_load_state_dict_pre_hook(_ignore_copies)


def _ignore_copies(_layer: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name in FAST_PATH_COPIES:
        state.pop(prefix + name, None)


def _use_fused_attention(module: nn.Module, args: Any, options: dict[str, Any]) -> Any:
    """Turns off `static_kv`, which only decoding needs and which bars torch's fused attention."""
    if module.training and options.get("incremental_state") is None and not options["need_weights"]:
        return args, {**options, "static_kv": False}
    return None


class _SmoothedCrossEntropy(torch.autograd.Function):
    """fairseq's smoothed loss and its plain one. The gradient is softmax minus the wanted share."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, target: Tensor, pad: int, smoothing: float) -> Any:
        log_probabilities = logits.log_softmax(-1, dtype=torch.float32)
        target = target.unsqueeze(-1)
        is_pad = target == pad
        ctx.spread = smoothing / (logits.shape[-1] - 1)
        ctx.peak = 1 - smoothing - ctx.spread
        plain = -log_probabilities.gather(-1, target).masked_fill_(is_pad, 0).sum()
        loss = ctx.peak * plain
        if smoothing:
            everywhere = log_probabilities.sum(-1, keepdim=True).masked_fill_(is_pad, 0).sum()
            loss = loss.sub(everywhere, alpha=ctx.spread)
        ctx.save_for_backward(log_probabilities, target, is_pad)
        ctx.mark_non_differentiable(plain)
        return loss, plain

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> Any:
        log_probabilities, target, is_pad = ctx.saved_tensors
        scale = torch.where(is_pad, 0, outer[0])
        gradient = log_probabilities.exp_()  # In place, which spares memory of the logits' size.
        torch.addcmul(-ctx.spread * scale, gradient, scale, out=gradient)
        return gradient.scatter_add_(-1, target, -ctx.peak * scale), None, None, None


def _compute_loss(criterion: Any, model: Any, output: Any, sample: Any, reduce: bool = True) -> Any:
    if not (reduce and criterion.training):
        return type(criterion).compute_loss(criterion, model, output, sample, reduce)
    smoothing = getattr(criterion, "eps", 0.0)
    return _SmoothedCrossEntropy.apply(
        output[0], sample["target"], criterion.padding_idx, smoothing
    )


def _log_from_host(log: Any, outputs: list[dict[str, Any]], *args: Any) -> Any:
    """Reads an update's losses from the device at once, where each meter would read its own."""
    places = [(part, key) for part in outputs for key in _LOSSES if torch.is_tensor(part.get(key))]
    if places:
        values = torch.stack([part[key] for part, key in places]).tolist()
        for (part, key), value in zip(places, values, strict=True):
            part[key] = value
    return log(outputs, *args)


def trim_optimizer(optimizer: Any) -> None:
    """Replaces each loop over the parameters by one call for them all.

    The classes stay, since fairseq resumes only with an optimizer of the same name.
    """
    inner = getattr(optimizer, "fp32_optimizer", optimizer)
    if type(inner.optimizer) is Adam:  # And not apex's.
        inner.optimizer.__class__ = ForeachAdam  # In place, since a scheduler may hold it.
    inner.multiply_grads = partial(_multiply_grads, inner)
    inner.clip_grad_norm = partial(_clip_grad_norm, inner)
    if type(optimizer) is FP16Optimizer:
        weights = _MasterWeights(optimizer)
        optimizer._sync_fp16_grads_to_fp32 = weights.take_gradients
        optimizer._sync_fp32_params_to_fp16 = weights.give_weights
        optimizer.zero_grad = weights.zero_grad


def _gradients(optimizer: Any) -> list[Tensor]:
    return [parameter.grad for parameter in optimizer.params if parameter.grad is not None]


def _multiply_grads(optimizer: Any, factor: Tensor | float) -> None:
    if gradients := _gradients(optimizer):
        torch._foreach_mul_(gradients, float(factor))


def _clip_grad_norm(optimizer: Any, most: float, aggregate_norm_fn: None = None) -> Tensor:
    """Clips, and returns the norm on the host, where fairseq's five tests of it cost nothing."""
    gradients = _gradients(optimizer)
    norm = torch.stack(torch._foreach_norm(gradients)).norm().item() if gradients else 0.0
    if 0 < most < norm + 1e-6:
        _multiply_grads(optimizer, most / (norm + 1e-6))
    return torch.tensor(norm)


class _MasterWeights:
    """The traffic between a half-precision model and the fp32 weights that are trained."""

    def __init__(self, optimizer: FP16Optimizer) -> None:
        self._optimizer, self._halves = optimizer, optimizer.fp16_params
        masters = list(optimizer.fp32_optimizer.params)
        self._whole_gradients = [master.grad for master in masters]
        self._weights = self._views([master.data for master in masters])
        self._gradients = self._views(self._whole_gradients)

    def _views(self, tensors: list[Tensor]) -> list[Tensor]:
        """One for each of the model's parameters. --fp16 keeps them all in one flat tensor."""
        if not self._optimizer.has_flat_params:
            return tensors
        parts = tensors[0].split([half.numel() for half in self._halves])
        return [part.view(half.shape) for part, half in zip(parts, self._halves, strict=True)]

    def take_gradients(self) -> None:
        if self._optimizer._needs_sync:
            found = [number for number, half in enumerate(self._halves) if half.grad is not None]
            torch._foreach_copy_(
                [self._gradients[number] for number in found],
                [self._halves[number].grad for number in found],
            )
            self._optimizer._needs_sync = False

    @torch.no_grad()
    def give_weights(self) -> None:
        torch._foreach_copy_(self._halves, self._weights)

    def zero_grad(self) -> None:
        for half in self._halves:
            half.grad = None
        torch._foreach_zero_(self._whole_gradients)
        self._optimizer._needs_sync = False
        if self._optimizer.scaler is not None:
            self._optimizer._multiply_factor = 1 / float(self._optimizer.scaler.loss_scale)
