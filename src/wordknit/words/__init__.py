"""word2vec: Skip-Gram and CBOW, each with negative sampling, hierarchical or full softmax."""
