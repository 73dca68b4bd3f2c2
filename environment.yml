# conda env create -f environment.yml && conda activate pose-course && jupyter lab
name: pose-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11.4
  - av>=19.0
  - cdflib>=1.3
  - h5py>=3.11
  - ipython>=7.34
  - ipywidgets>=7.7
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - mypy>=1.11
  - nbclient>=0.10
  - nbformat>=5.10
  - nbval>=0.11
  - numpy>=2.0
  - pillow>=11.0
  - pillow-heif>=0.20
  - platformdirs>=4.0
  - plotly>=5.24
  - pooch>=1.8
  - psutil>=5.9
  - pycocotools>=2.0.8
  - pytest>=8.2
  - pytorch>=2.9
  - ruff>=0.12
  - safetensors>=0.4.3
  - scikit-image>=0.24
  - scipy>=1.14
  - timm>=1.0.15
  - torchvision>=0.24
  - tqdm>=4.66
  - typer>=0.16
  - pip
  - pip:
      - playwright>=1.45
      - --editable .
