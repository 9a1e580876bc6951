"""`deformon serve`: the sites in a browser. It only reads their stores, and leaves requests for their daemons."""
