-- GPU time by category of kernel, and the kernels that take longest.
--
-- The rows for the categories come first. They are followed by the longest kernels, each with the op and the shapes
-- that launched it. Times are summed over all GPUs.
--
-- steplake tells the category from the name of the kernel, or else from the name of its op. A fusion gets the category
-- of its most costly part, so a matrix product with a fused activation is a `GEMM`.
-- @param top count = 20: How many kernels to show for each run.
-- @param by_shape bool = false: Give a kernel a separate row for each op and set of shapes that launched it.
-- @needs a trace of a GPU. For a TPU or a CPU, use `op_types`.
-- @column run: The run.
-- @column measure: The kind of row: `category` or `kernel`.
-- @column category: `GEMM` (a matrix product), `convolution`, `attention`, `normalization`, `softmax`, `pooling`,
--   `optimizer`, `reduction`, `indexing`, `elementwise`, `fusion`, `collective`, `copy` or `other`.
-- @column kernel_name: The kernel. It is NULL in the row of a category.
-- @column count: How often it ran.
-- @column total_ns, per_step_ns, mean_ns: Its total time, its average time in one step of one host, and the average
--   time of one execution.
-- @column share_percent: Its share of the time of all kernels and copies on the GPUs.
-- @column op, tensor_shapes: The op and the shapes that account for the largest part of that time. PyTorch records
--   shapes only with `record_shapes=True`.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _kernel_times
,
categorised AS (
  SELECT named.*,
    CASE
      WHEN kind = 'collective' THEN 'collective'
      WHEN kind = 'transfer' OR own_name LIKE '%memcpy%' OR own_name LIKE '%memset%' OR own_name LIKE '%rocclr%'
        OR own_name LIKE '%batchedcopy%' THEN 'copy'
      WHEN own_name LIKE '%flash%' OR own_name LIKE '%fmha%' OR own_name LIKE '%sdpa%' OR own_name LIKE '%attention%'
        OR own_name LIKE '%attn%' THEN 'attention'
      -- PyTorch's own kernels say what they do, also where they serve a product or a convolution.
      WHEN own_name LIKE '%multi_tensor_apply%' OR own_name LIKE '%adam%' THEN 'optimizer'
      WHEN replace(own_name, 'indexed', '') LIKE '%index%' OR own_name LIKE '%gather%' OR own_name LIKE '%scatter%'
        OR own_name LIKE '%embedding%' OR own_name LIKE '%sort%' OR own_name LIKE '%topk%' THEN 'indexing'
      WHEN own_name LIKE '%elementwise%' OR own_name LIKE '%pointwise%' THEN 'elementwise'
      -- A convolution is often run as an implicit GEMM, and named so.
      WHEN own_name LIKE '%fprop%' OR own_name LIKE '%dgrad%' OR own_name LIKE '%wgrad%' OR own_name LIKE '%winograd%'
        OR replace(own_name, 'conver', '') LIKE '%conv%' OR op_name LIKE '%convolution%' OR op_name LIKE 'cudnn-conv%'
        THEN 'convolution'
      -- cuBLAS names its kernels for Hopper `nvjet_`, and rocBLAS all of its own `Cijk_`.
      WHEN own_name LIKE '%gemm%' OR own_name LIKE '%gemv%' OR own_name LIKE '%matmul%' OR own_name LIKE 'nvjet%'
        OR own_name LIKE '%cijk%' OR own_name LIKE '%splitkreduce%' OR own_name LIKE 'triton_tem%' THEN 'GEMM'
      WHEN own_name LIKE '%softmax%' THEN 'softmax'
      WHEN replace(own_name, 'normal', '') LIKE '%norm%' OR own_name LIKE '%bn_fw%' OR own_name LIKE '%bn_bw%'
        OR own_name LIKE '%gammabeta%' OR own_name LIKE '%rowwisemoments%' THEN 'normalization'
      WHEN own_name LIKE '%pool%' THEN 'pooling'
      -- Inductor's `red` and `per` kernels are reductions, and `poi` is pointwise. XLA's loop fusions are elementwise.
      WHEN own_name LIKE '%reduc%' OR own_name LIKE 'triton_red%' OR own_name LIKE 'triton_per%' THEN 'reduction'
      WHEN own_name LIKE 'triton_poi%' OR own_name LIKE 'loop%fusion%' OR own_name LIKE 'wrapped%'
        OR own_name LIKE '%eigenmetakernel%' OR own_name LIKE '%dropout%' THEN 'elementwise'
      WHEN op_name IN ('aten::mm', 'aten::addmm', 'aten::bmm', 'aten::baddbmm') OR op_name LIKE '%matmul' THEN 'GEMM'
      WHEN op_name LIKE '%conv2d%' OR op_name LIKE '%conv3d%' THEN 'convolution'
      WHEN own_name LIKE '%fusion%' THEN 'fusion'
      ELSE 'other'
    END AS category
  FROM (
    -- PyTorch's kernels are templates, whose arguments name helpers of every category. The scopes of a node mislead too.
    SELECT kernel_times.*, lower(regexp_replace(op, '^.*/', '')) AS op_name,
      lower(CASE WHEN kernel_name LIKE 'void at::native::%' THEN split_part(kernel_name, '<', 1)
        ELSE regexp_replace(kernel_name, '^.*/', '') END) AS own_name
    FROM kernel_times
  ) AS named
),
listed AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, series_step_count, 'category' AS measure, category,
    CAST(NULL AS STRING) AS kernel_name, op, tensor_shapes, '' AS variant, run_count, total_ns, in_steps_ns
  FROM categorised
  UNION ALL
  SELECT series_id, run, format, capture, loop_name, loop_rank, series_step_count, 'kernel' AS measure, category,
    kernel_name, op, tensor_shapes,
    CASE WHEN $by_shape THEN concat_ws(' ', op, tensor_shapes) ELSE '' END AS variant, run_count, total_ns, in_steps_ns
  FROM categorised
),
by_op AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, series_step_count, measure, category, kernel_name, variant,
    op, tensor_shapes, sum(run_count) AS run_count, sum(total_ns) AS total_ns, sum(in_steps_ns) AS in_steps_ns,
    row_number() OVER (
      PARTITION BY series_id, measure, category, kernel_name, variant
      ORDER BY sum(total_ns) DESC, op NULLS LAST, tensor_shapes NULLS LAST) AS nth
  FROM listed
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, series_step_count, measure, category, kernel_name,
    variant, op, tensor_shapes
),
totals AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, series_step_count, measure, category, kernel_name, variant,
    max(CASE WHEN nth = 1 THEN op END) AS op, max(CASE WHEN nth = 1 THEN tensor_shapes END) AS tensor_shapes,
    CAST(sum(run_count) AS BIGINT) AS run_count, CAST(sum(total_ns) AS BIGINT) AS total_ns,
    CAST(sum(in_steps_ns) AS DOUBLE) AS in_steps_ns
  FROM by_op
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, series_step_count, measure, category, kernel_name, variant
)
SELECT run, measure, category, kernel_name, run_count AS count, total_ns,
  CAST(floor(in_steps_ns / nullif(series_step_count, 0)) AS BIGINT) AS per_step_ns,
  CAST(floor(CAST(total_ns AS DOUBLE) / run_count) AS BIGINT) AS mean_ns,
  round(10000 * CAST(total_ns AS DOUBLE) / nullif(whole_ns, 0)) / 100 AS share_percent, op, tensor_shapes, format, capture,
  loop_name
FROM (
  SELECT totals.*, sum(total_ns) OVER (PARTITION BY series_id, measure) AS whole_ns,
    row_number() OVER (
      PARTITION BY series_id, measure ORDER BY total_ns DESC, category, kernel_name NULLS LAST, variant) AS place
  FROM totals
) AS placed
WHERE measure = 'category' OR place <= $top
ORDER BY run, format, capture NULLS LAST, loop_rank, measure, place
