"""The Transformer blocks of the mask scorer and the pixel decoder."""

from torch import nn


def transformer(width: int, heads: int, depth: int, dropout: float = 0.0) -> nn.Sequential:
    """Pre-norm blocks over `[batch, tokens, width]`, with dropout on the outputs of attention and MLP alone."""
    blocks = [
        nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", 1e-6, batch_first=True, norm_first=True)
        for _ in range(depth)
    ]
    for block in blocks:
        block.dropout1.p = block.dropout2.p = dropout
        for linear in (block.self_attn.out_proj, block.linear1, block.linear2):
            nn.init.xavier_uniform_(linear.weight)
            nn.init.zeros_(linear.bias)
    return nn.Sequential(*blocks)
