"""Generic helpers with no dependency on the biometric modules."""
