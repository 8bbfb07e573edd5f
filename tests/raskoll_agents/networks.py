"""Features extractors as a user would write them."""

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class Cnn(BaseFeaturesExtractor):
    observation = "planes"

    def __init__(self, observation_space):
        super().__init__(observation_space, 16)
        rows, columns, channels = observation_space.shape
        self.layers = nn.Sequential(
            nn.Conv2d(channels, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(4 * rows * columns, 16),
        )

    def forward(self, features):
        return self.layers(features.permute(0, 3, 1, 2))


class Transformer(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, 8)
        self.embedding = nn.Linear(observation_space.shape[0], 3 * 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.register_buffer("attention_mask", nn.Transformer.generate_square_subsequent_mask(3))

    def forward(self, features):
        return self.encoder(self.embedding(features).unflatten(1, (3, 8)), self.attention_mask).mean(dim=1)


class WrongWidth(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, 5)

    def forward(self, features):
        return features


class DataDependent(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, observation_space.shape[0])

    def forward(self, features):
        return features if features.sum() > 0 else torch.relu(features)
