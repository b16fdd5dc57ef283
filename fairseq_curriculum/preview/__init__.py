"""What a curriculum will do, worked out before any training.

forecast   the pool, the repeats and each corpus's share, update by update
tables     the scores and the forecast as text
agreement  how far the ranking is that of length, rarity or noise
examples   real pairs from the pools, and from either side of the last one's edge
plot       the same as a picture
"""
