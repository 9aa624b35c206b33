"""Rows that are the same, within a data set or across several.

fingerprints  one number for each row, which is equal for exact duplicates
similar       near duplicates, by the cosine of their features
groups        rows numbered by their group of duplicates, for `split`, `evaluate` and `convert`
auditing      `audit`: what that amounts to in each file
"""
