"""Fine-tuning a pre-trained student for the four tasks of the FPRL paper."""
