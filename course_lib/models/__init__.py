"""The networks, one file for each idea.

An image model has a `config` with its `skeleton` and `input_size`, and two methods that the trainer
and the predictor rely on: `loss(images, xy, labelled)` and `locate(images)`.
"""
