"""Rows that are the same, within a data set or across several.

rule          what is compared, and which rows are therefore duplicates
hashes        one number for each row, which is equal for exact duplicates
chance        whether features are so coarse that rows are equal by chance
similar       near duplicates, by the cosine of their features
groups        rows numbered by their group, and how groups are joined
auditing      `audit`: what that amounts to in each file
repeats       the stricter rule by which `convert --drop-duplicates` deletes
"""
