"""Files: ARFF in and out, Mulan's label XML and MEKA's -C."""
