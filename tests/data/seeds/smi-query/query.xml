<nvidia_smi_log><timestamp>Mon Jan  5 10:00:00 2026</timestamp>
<gpu id="00000000:10:00.0"><product_name>Made-up GPU</product_name>
<utilization><gpu_util>100 %</gpu_util></utilization>
<mig_devices><mig_device><index>0</index></mig_device></mig_devices>
<processes><process_info><pid>4242</pid><type>C</type></process_info></processes>
</gpu></nvidia_smi_log>
