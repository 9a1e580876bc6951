import type { AnnotationQuery, Dashboard } from "@grafana/schema";

// JSON holds an enum's value as a plain string, and the body of a query is left to its data source.
type Plain<T> = T extends string ? `${T}` : T extends object ? { [Key in keyof T]: Plain<T[Key]> } : T;
type Annotation = Omit<AnnotationQuery, "target"> & { target: Record<string, unknown> };
type Checked = Plain<Omit<Dashboard, "annotations">> & { annotations: { list: Annotation[] } };
