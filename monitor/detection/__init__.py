"""Tests on readings: compatibility, outliers, departures, sensor faults and limits."""
