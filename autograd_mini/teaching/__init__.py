"""Homework: a checker for a student's own engine, exercises and worksheets."""
