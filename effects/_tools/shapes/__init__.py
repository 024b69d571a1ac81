"""Annotations, compiled to trees that describe and validate values.

msgspec judges the leaves and Pydantic its own types. The containers between them are walked
here, because msgspec stops at the first fault and cannot read a union of two classes.
"""
