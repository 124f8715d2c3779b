"""The frozen model: what a network computes, and how it is saved."""

from lutsmith.model.encoder import Encoder, Image
from lutsmith.model.feature import Feature
from lutsmith.model.file import save
from lutsmith.model.heads import ClassHead, ValueHead
from lutsmith.model.layer import Layer
from lutsmith.model.network import Network
from lutsmith.model.sources import Model, load

__all__ = ["ClassHead", "Encoder", "Feature", "Image", "Layer", "Model", "Network", "ValueHead", "load", "save"]
