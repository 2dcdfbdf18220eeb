# shellcheck shell=bash disable=SC2034
# JUWELS Booster at JSC: 4 A100 a node. Not yet run there: check the names of the modules.
sbatch_options=(--partition=booster --ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=12)
cmake_options=(-DCMAKE_CUDA_ARCHITECTURES=80)

load_software() {
  module load Stages/2025 GCC CMake CUDA OpenMPI NCCL HDF5
  export CUDA_VISIBLE_DEVICES=0,1,2,3 # or this Slurm may show each task only one GPU
}
