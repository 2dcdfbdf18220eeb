# shellcheck shell=bash disable=SC2034
# JUPITER at JSC: 4 GH200 a node, on Arm. Not yet run there: check the names of the modules.
sbatch_options=(--partition=booster --ntasks-per-node=4 --gres=gpu:4 --cpus-per-task=72)
cmake_options=(-DCMAKE_CUDA_ARCHITECTURES=90)

load_software() {
  module load Stages/2025 GCC CMake CUDA OpenMPI NCCL HDF5
  export CUDA_VISIBLE_DEVICES=0,1,2,3 # or this Slurm may show each task only one GPU
}
