// Appended to the user's source, where any name that is not reserved may be a macro.
//
// The symbol of `__cukiln_probe<T>` spells out T, and as the template is never defined, nothing of
// it reaches the image. T is a list of facts, one for each parameter.
template <class>
__global__ void __cukiln_probe();
template <class...>
struct __cukiln_list;
template <class _Type, class _Base, unsigned long _Size, unsigned long _Alignment>
struct __cukiln_fact;

// The type under all pointers, extents and qualifiers. An enum gives its underlying type.
template <class _Tp, bool = __is_enum(_Tp)>
struct __cukiln_number {
  typedef _Tp __type;
};
template <class _Tp>
struct __cukiln_number<_Tp, true> {
  typedef __underlying_type(_Tp) __type;
};
template <class _Tp>
struct __cukiln_strip : __cukiln_number<_Tp> {};
template <class _Tp>
struct __cukiln_strip<_Tp*> : __cukiln_strip<_Tp> {};
template <class _Tp>
struct __cukiln_strip<_Tp&> : __cukiln_strip<_Tp> {};
template <class _Tp>
struct __cukiln_strip<const _Tp> : __cukiln_strip<_Tp> {};
template <class _Tp>
struct __cukiln_strip<volatile _Tp> : __cukiln_strip<_Tp> {};
template <class _Tp>
struct __cukiln_strip<const volatile _Tp> : __cukiln_strip<_Tp> {};
template <class _Tp, unsigned long _Np>
struct __cukiln_strip<_Tp[_Np]> : __cukiln_strip<_Tp> {};
template <class _Tp, unsigned long _Np>
struct __cukiln_strip<const _Tp[_Np]> : __cukiln_strip<_Tp> {};
template <class _Tp, unsigned long _Np>
struct __cukiln_strip<volatile _Tp[_Np]> : __cukiln_strip<_Tp> {};
template <class _Tp, unsigned long _Np>
struct __cukiln_strip<const volatile _Tp[_Np]> : __cukiln_strip<_Tp> {};

// Void, functions and incomplete types have size 0.
template <class _Tp, class _Base = typename __cukiln_strip<_Tp>::__type, bool = true>
struct __cukiln_measure {
  typedef __cukiln_fact<_Tp, _Base, 0, 1> __type;
};
template <class _Tp, class _Base>
struct __cukiln_measure<_Tp, _Base, sizeof(_Base[1]) != 0> {
  typedef __cukiln_fact<_Tp, _Base, sizeof(_Base), __alignof__(_Base)> __type;
};

template <class _Tp>
struct __cukiln_variable {
  typedef __cukiln_list<typename __cukiln_measure<_Tp>::__type> __type;
};
template <class>
struct __cukiln_kernel;
template <class... _Tp>
struct __cukiln_kernel<void (*)(_Tp...)> {
  typedef __cukiln_list<typename __cukiln_measure<_Tp>::__type...> __type;
};
#ifdef __cpp_noexcept_function_type
template <class... _Tp>
struct __cukiln_kernel<void (*)(_Tp...) noexcept> : __cukiln_kernel<void (*)(_Tp...)> {};
#endif
