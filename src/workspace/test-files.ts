const TESTS =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\/|(^|[/._-])(test|spec)s?\.\w+$|(^|\/)test_[^/]*$|[a-z]Tests?\.\w+$/;

export const isTestFile = (path: string): boolean => TESTS.test(path);
